// The cards of faults and frames, and the rows of the tables.
const createGradeChip = (name) => html("span", { class: "chip", style: `--grade: ${grades.get(name).colour}` }, grades.get(name).title);
const createPropertyList = (rows) => html("dl", {}, rows.map(([title, text]) => [html("dt", {}, title), html("dd", { dir: "auto" }, text)]));
const keepUnitsTogether = (text) => text.replace(/(\d) (°[CF]|K)\b/g, "$1\u00a0$2");

// Returns a table row. The cells at `numberIndices` are aligned to the right.
const createRow = (cells, numberIndices = [], tag = "td") =>
  html("tr", {}, cells.map((cell, index) => html(tag, numberIndices.includes(index) ? { class: "number" } : {}, cell)));

// Returns the name of a file, which opens its frame in the viewer if the page has its image.
function createFileLink(file, focus) {
  const frame = frames.get(file);
  return frame?.thermogram ? Object.assign(html("button", { class: "link" }, file), { onclick: () => openViewer(frame, focus) }) : file;
}

function createOtherObservation(observation) {
  const [maximum, , difference] = observation.readings.map(([, text]) => text);
  return html("div", { class: "observation" }, createThermogram(frames.get(observation.file), observation),
    html("p", {}, html("span", { class: "file" }, observation.file), createGradeChip(observation.grade)),
    html("p", {}, html("b", {}, maximum), ", difference ", html("b", {}, difference)));
}

function createFaultCard(fault) {
  const [best, ...others] = fault.observations;
  const [frame, grade] = [frames.get(best.file), grades.get(fault.grade)];
  const observedFrames = fault.observations.map(({ file }) => frames.get(file));
  const photoFrame = observedFrames.find(({ photo }) => photo) ?? observedFrames.find(({ has_photo }) => has_photo);
  const photoNote = photoFrame ? photoFrame !== frame && ` The photo is of ${photoFrame.file}.` : " No visible-light photo is available.";
  const review = [fault.review, fault.reviewer].filter(Boolean).join(": ");
  const thermogram = html("div", {}, createThermogram(frame, best),
    html("p", { class: "caption" }, html("span", { class: "file" }, best.file), ". The circle marks the fault and the square its reference.", photoNote));
  const measurement = [
    html("div", { class: "readings" }, best.readings.map(([title, text]) => html("div", {}, html("span", {}, title), html("b", {}, text)))),
    html("p", {}, keepUnitsTogether(best.reason)),
  ];
  const properties = createPropertyList([...fault.properties, ["Review", review]]);
  const capture = createPropertyList([...frame.properties, ["Fault ID", fault.fault_id]]);
  return html("article", { class: "panel card", id: fault.fault_id, style: `--grade: ${grade.colour}` },
    html("div", { class: "heading" }, html("h3", {}, `Fault ${fault.number}`, fault.subject && `: ${fault.subject}`),
      createGradeChip(fault.grade), html("b", {}, grade.action)),
    photoFrame ? [thermogram, createPhoto(photoFrame), html("div", {}, measurement, capture), properties]
      : [html("div", {}, thermogram, capture), html("div", {}, measurement, properties)],
    others.length > 0 && html("div", { class: "others" }, html("h4", {}, `Other observations (${others.length})`), others.map(createOtherObservation)));
}

function createFrameCard(frame) {
  const describeObservation = ({ fault, readings }) => html("p", {}, createGradeChip(fault.grade), ` Fault ${fault.number}: ${readings[0][1]}`);
  const result = frame.scale_range_c ? frame.range_c.map(formatTemperature).join(" to ") : "Not inspected: it has no temperatures.";
  return html("article", { class: "panel frame" }, html("h3", {}, frame.file), createThermogram(frame), createPhoto(frame),
    html("p", {}, result, frame.scale_range_c && !frame.observations.length && ". No fault was found."),
    frame.observations.map(describeObservation),
    html("p", { class: "caption" }, frame.boxes.map(([label], index) => `E${index + 1}\u00a0${label}`).join(", ") || "No equipment was recognised."));
}

function createNormalRow([[location, , ...otherCells], files]) {
  const links = files.flatMap((file, index) => [index > 0 && ", ", createFileLink(file)]);
  return createRow([location, links, ...otherCells], [3]);
}

function createRejectedRow(fault) {
  const [best] = fault.observations;
  return createRow([fault.number, createFileLink(best.file, best), best.readings[0][1], best.readings[2][1], fault.comment], [2, 3]);
}

function createCandidateRow({ frame, candidate: [peak, maxC, difference, reason] }) {
  return createRow([createFileLink(frame.file, { peak }), formatTemperature(maxC), difference, reason], [1, 2]);
}

function createEquipmentRow({ frame, box }) {
  const [minC, maxC, meanC] = box[2] ?? [];
  return createRow([createFileLink(frame.file, { box }), box[0], ...[maxC, meanC, minC].map(formatTemperature)], [2, 3, 4]);
}
