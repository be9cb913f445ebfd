// The dialog that zooms into one frame. The picture is resized inside a scrolling viewport, so the browser does the panning.
const [viewer, viewport, paletteSelect, minInput, maxInput, spotButton] =
  ["viewer", "viewport", "palette", "scale-min", "scale-max", "zoom-spot"].map((id) => document.getElementById(id));
const [MAX_PIXEL_SIZE_PX, SPOT_PIXEL_SIZE_PX, ZOOM_STEP] = [64, 20, 1.5];
let viewed;

async function openViewer(frame, focus) {
  if (!frame.thermogram) return;
  const picture = createPicture(frame, focus, document.getElementById("viewer-reading"));
  const isAdjustable = hasWholeGrid(frame);
  const state = (viewed = { frame, focus, picture, layers: [] });
  document.getElementById("viewer-title").textContent = frame.file;
  document.getElementById("viewer-reading").value = "";
  document.getElementById("viewer-hint").textContent = isAdjustable || !frame.scale_range_c
    ? "Scroll to zoom, and drag to move."
    : "To keep the file small, this frame has readings only round its faults and references.";
  spotButton.hidden = !focus?.peak;
  for (const control of [paletteSelect, minInput.parentElement, maxInput.parentElement]) control.hidden = !isAdjustable;
  if (!isAdjustable) paletteSelect.value = "Iron";
  [minInput.value, maxInput.value] = frame.scale_range_c?.map((celsius) => +toDisplayUnit(celsius).toFixed(1)) ?? ["", ""];
  viewport.replaceChildren(picture);
  repaintViewer();
  viewer.showModal();
  setPixelSize(0);
  for (const { left, top, width, height, grid } of await loadWindows(frame)) {
    const canvas = html("canvas", { width, height, style: formatBounds(frame, left, top, width, height) });
    picture.querySelector(".markers").before(canvas);
    state.layers.push([canvas, grid]);
  }
  repaintViewer();
}

function repaintViewer() {
  const [minC, maxC] = [minInput, maxInput].map((input) => toCelsius(input.valueAsNumber));
  const [colours, scale] = [palettes.get(paletteSelect.value), document.getElementById("viewer-scale")];
  scale.hidden = !viewed.frame.scale_range_c;
  if (!(minC < maxC)) return;
  const labels = [0, 1, 2, 3, 4].map((index) => formatTemperature(maxC - (index * (maxC - minC)) / 4));
  const frameMaxC = viewed.frame.range_c[1];
  const overflowLabel = frameMaxC > maxC + 0.05 && `▲ ${formatTemperature(frameMaxC)}`;
  if (overflowLabel) labels[0] = `≥ ${labels[0]}`;
  scale.replaceChildren(createColourScale(colours, labels, overflowLabel));
  for (const [canvas, grid] of viewed.layers) paintGrid(canvas, grid, colours, minC, maxC);
}

// Sets the size of a frame's pixel on the screen, and keeps the point under `anchor` (by default the centre) where it is.
function setPixelSize(pixelSizePx, anchor) {
  const { frame, picture } = viewed;
  const [bounds, before] = [viewport.getBoundingClientRect(), picture.getBoundingClientRect()];
  const { clientX, clientY } = anchor ?? { clientX: bounds.left + viewport.clientWidth / 2, clientY: bounds.top + viewport.clientHeight / 2 };
  const fittingSizePx = Math.min(bounds.width / frame.width, bounds.height / frame.height);
  viewed.pixelSizePx = Math.max(Math.min(pixelSizePx, MAX_PIXEL_SIZE_PX), fittingSizePx);
  picture.style.width = `${viewed.pixelSizePx * frame.width}px`;
  const after = picture.getBoundingClientRect();
  viewport.scrollBy(
    after.left + ((clientX - before.left) / before.width) * after.width - clientX,
    after.top + ((clientY - before.top) / before.height) * after.height - clientY,
  );
  picture.updateReadout();
}

const zoomBy = (factor, anchor) => setPixelSize(viewed.pixelSizePx * factor, anchor);
document.getElementById("zoom-in").onclick = () => zoomBy(ZOOM_STEP);
document.getElementById("zoom-out").onclick = () => zoomBy(1 / ZOOM_STEP);
document.getElementById("zoom-fit").onclick = () => setPixelSize(0);
document.getElementById("markers").oninput = (event) => viewport.classList.toggle("without-markers", !event.target.checked);
spotButton.onclick = () => {
  setPixelSize(SPOT_PIXEL_SIZE_PX);
  const [x, y] = viewed.focus.peak.map((coordinate) => (coordinate + 0.5) * viewed.pixelSizePx);
  viewport.scrollTo(x - viewport.clientWidth / 2, y - viewport.clientHeight / 2);
};
paletteSelect.oninput = minInput.oninput = maxInput.oninput = repaintViewer;
viewport.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomBy(ZOOM_STEP ** (-Math.max(Math.min(event.deltaY, 100), -100) / 100), event);
}, { passive: false });
viewport.onpointermove = (event) => event.pointerType === "mouse" && event.buttons === 1 && viewport.scrollBy(-event.movementX, -event.movementY);
viewport.onscroll = () => viewed.picture.updateReadout();
viewport.onkeydown = (event) => {
  const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[event.key];
  if (factor && !event.ctrlKey && !event.metaKey) zoomBy(factor);
};
