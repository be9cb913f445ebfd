// A frame's image with its markers and colour scale. The image is a JPEG, so it prints without waiting for a script.
const toJpegUrl = (base64) => `data:image/jpeg;base64,${base64}`;
const createOmittedImage = (noun) => html("p", { class: "omitted" }, `This ${noun} is left out, to keep the file small.`);

// Returns the style that puts an element over a rectangle of `frame`, whose edges are in pixels.
function formatBounds(frame, left, top, width = 0, height = 0) {
  const bounds = { left: left / frame.width, top: top / frame.height, width: width / frame.width, height: height / frame.height };
  return Object.entries(bounds).map(([name, fraction]) => `${name}: ${100 * fraction}%`).join("; ");
}

// `focus` is an observation, a candidate (only `peak`) or an equipment box (only `box`). Without it, everything is marked.
function createMarkers(frame, focus) {
  const createPoint = ([x, y], className, label, isLabelBelow = false) => html("div", {
    class: `marker ${className} ${x > 0.7 * frame.width ? "label-left" : ""} ${y < 0.06 * frame.height || (isLabelBelow && y < 0.94 * frame.height) ? "label-below" : ""}`,
    style: formatBounds(frame, x + 0.5, y + 0.5),
  }, html("i", {}), label && html("span", {}, label));
  const createBox = (box) => {
    const [, [x1, y1, x2, y2]] = box;
    return html("div", { class: "box", style: formatBounds(frame, x1, y1, x2 - x1, y2 - y1) }, html("span", {}, `E${frame.boxes.indexOf(box) + 1}`));
  };
  if (focus?.box) return createBox(focus.box);
  const others = frame.observations.filter((observation) => observation !== focus);
  const isReferenceBelow = focus?.reference?.[1] >= focus?.peak[1];
  return [
    !focus && frame.boxes.map(createBox),
    others.map(({ peak, fault }) => createPoint(peak, focus ? "other" : "peak", `#${fault.number}`)),
    focus?.reference && createPoint(focus.reference, "reference", `Ref. ${focus.readings[1][1]}`, isReferenceBelow),
    focus && createPoint(focus.peak, "peak", focus.readings?.[0][1], focus.reference && !isReferenceBelow),
  ];
}

// Returns the image and markers of `frame`. `readout` shows the temperature under the pointer, at any zoom.
function createPicture(frame, focus, readout) {
  const picture = html("div", { class: "picture", style: `aspect-ratio: ${frame.width} / ${frame.height}` },
    html("img", { src: toJpegUrl(frame.thermogram), alt: `Thermogram ${frame.file}`, draggable: "false" }),
    html("div", { class: "markers" }, createMarkers(frame, focus)));
  let latestEvent;
  picture.updateReadout = async (event = latestEvent) => {
    if (!(latestEvent = event)) return;
    const bounds = picture.getBoundingClientRect();
    const x = Math.floor(((event.clientX - bounds.left) / bounds.width) * frame.width);
    const y = Math.floor(((event.clientY - bounds.top) / bounds.height) * frame.height);
    const text = x >= 0 && x < frame.width && y >= 0 && y < frame.height ? await formatReading(frame, x, y) : "";
    if (event === latestEvent) readout.value = text;
  };
  picture.onpointermove = picture.onpointerdown = picture.updateReadout;
  picture.onpointerleave = (event) => {
    if (event.pointerType !== "touch") [latestEvent, readout.value] = [undefined, ""];
  };
  return picture;
}

// `overflowLabel` gives the frame's maximum if that is above the top of the scale.
function createColourScale(colours, labels, overflowLabel) {
  const stops = colours.filter((_, index) => index % 15 === 0).map((colour) => `rgb(${colour})`);
  return html("div", { class: "scale" }, html("i", { style: `background: linear-gradient(to top, ${stops})` }),
    html("div", {}, labels.map((label) => html("span", {}, label)), html("b", { class: "overflow" }, overflowLabel)));
}

// Returns the figure for a card. A click opens it in the viewer.
function createThermogram(frame, focus) {
  if (!frame.thermogram) return createOmittedImage("thermogram");
  const readout = html("output", { class: "readout" });
  const button = html("button", { class: "zoomable", "aria-label": `Zoom into ${frame.file}` }, createPicture(frame, focus, readout), readout);
  button.onclick = () => openViewer(frame, focus);
  return html("figure", { style: `--aspect: ${frame.width / frame.height}` }, button,
    frame.scale_range_c && createColourScale(palettes.get("Iron"), frame.scale_labels, frame.overflow_label));
}

function createPhoto(frame) {
  if (!frame?.has_photo) return null;
  return frame.photo ? html("img", { class: "photo", src: toJpegUrl(frame.photo), alt: `Photo of ${frame.file}` }) : createOmittedImage("photo");
}
