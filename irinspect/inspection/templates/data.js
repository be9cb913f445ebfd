// The embedded data, as page.py and page_images.py write it. Python has graded and worded everything in it.
const parseEmbeddedJson = (id) => JSON.parse(document.getElementById(id).textContent);
const data = parseEmbeddedJson("data");
const grades = new Map(data.grades.map((grade) => [grade.name, grade]));
const palettes = new Map(data.palettes);
const frames = new Map(parseEmbeddedJson("frames-data").map((frame) => [frame.file, { ...frame, windows: [], observations: [] }]));
for (const images of parseEmbeddedJson("images")) Object.assign(frames.get(images.file), images);
const activeFaults = parseEmbeddedJson("faults-data");
const rejectedFaults = activeFaults.splice(data.active_count);
for (const fault of activeFaults) {
  for (const observation of fault.observations) frames.get(observation.file).observations.push(Object.assign(observation, { fault }));
}

const toDisplayUnit = (celsius) => celsius * data.unit.gain + data.unit.offset;
const toCelsius = (value) => (value - data.unit.offset) / data.unit.gain;
const formatTemperature = (celsius) => (celsius == null ? "–" : `${toDisplayUnit(celsius).toFixed(1)} ${data.unit.symbol}`);
