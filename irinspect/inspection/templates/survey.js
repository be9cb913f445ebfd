// The views of the page and their filters. Each view is drawn a few items at a time, and whole for printing.
const [searchInput, moreButton, conditionsPanel] = ["search", "more", "conditions"].map((id) => document.getElementById(id));
const [CARD_PAGE_SIZE, ROW_PAGE_SIZE] = [12, 200];
const REPORT_VIEW_NAMES = ["faults", "normal", "rejected", "uninspected"];
const allFrames = [...frames.values()];
const getFaultText = (fault) => [fault.fault_id, fault.subject, fault.properties.map(([, text]) => text), fault.observations.map(({ file }) => file)];
const getFrameRank = (frame) => frame.observations[0]?.fault.number ?? activeFaults.length + (frame.scale_range_c ? 1 : 2);
const getBoxMaximum = ({ box }) => box[2]?.[1] ?? -273;
// A view with `columns` is a table. `getText` returns what the search looks in.
const views = {
  faults: { items: activeFaults, createElement: createFaultCard, getText: getFaultText, description: "Worst first. Click a thermogram to zoom in." },
  normal: {
    items: data.normal, createElement: createNormalRow, getText: (item) => item, columns: data.normal_columns, numberIndices: [3],
    description: "No fault was found in these assets and thermograms, under the conditions of this survey.",
  },
  uninspected: {
    items: data.uninspected, createElement: ([item, ...cells]) => createRow([createFileLink(item), ...cells]), getText: (cells) => cells,
    columns: ["Item", "Status", "Cause"], description: "Equipment that is in no thermogram was not inspected, even if it is not listed here.",
  },
  rejected: {
    items: rejectedFaults, createElement: createRejectedRow, getText: getFaultText, isOptional: true,
    columns: ["No.", "File", "Maximum", "Difference", "Comment"], numberIndices: [2, 3], description: "The reviewer decided that these are no faults.",
  },
  suppressed: {
    items: allFrames.flatMap((frame) => frame.candidates.map((candidate) => ({ frame, candidate }))), isOptional: true,
    sortItems: (a, b) => b.candidate[1] - a.candidate[1], createElement: createCandidateRow, getText: ({ frame, candidate }) => [frame.file, candidate[3]],
    columns: ["File", "Maximum", "Difference", "Reason"], numberIndices: [1, 2], description: "Warm spots that the software classified as no fault.",
  },
  equipment: {
    items: allFrames.flatMap((frame) => frame.boxes.map((box) => ({ frame, box }))), sortItems: (a, b) => getBoxMaximum(b) - getBoxMaximum(a),
    createElement: createEquipmentRow, getText: ({ frame, box }) => [frame.file, box[0]],
    columns: ["File", "Equipment", "Maximum", "Mean", "Minimum"], numberIndices: [2, 3, 4], description: "Hottest first, measured without the sky.",
  },
  frames: {
    items: allFrames, sortItems: (a, b) => getFrameRank(a) - getFrameRank(b), createElement: createFrameCard,
    getText: (frame) => [frame.file, frame.boxes.map(([label]) => label)], description: "Worst first.",
  },
};
let viewName, selectedGrade = "";

// Empties the section of a view, and lists the items that pass the filters as `view.pendingItems`.
function resetView(name) {
  const [view, section, query] = [views[name], document.getElementById(name), searchInput.value.trim().toLowerCase()];
  const isVisible = (item) => (name !== "faults" || !selectedGrade || item.grade === selectedGrade) &&
    (!query || view.getText(item).flat(2).join("\n").toLowerCase().includes(query));
  view.pendingItems = view.items.filter(isVisible);
  if (view.sortItems) view.pendingItems.sort(view.sortItems);
  const filterNote = view.pendingItems.length < view.items.length ? `Filtered: ${view.pendingItems.length} of ${view.items.length}. ` : "";
  section.querySelector(".description").textContent = view.items.length || name === "uninspected" ? filterNote + view.description : "None.";
  section.querySelector(".description").classList.toggle("filtered", Boolean(filterNote));
  view.container = html(view.columns ? "tbody" : "div", {});
  const content = view.columns ? html("table", {}, html("thead", {}, createRow(view.columns, view.numberIndices, "th")), view.container) : view.container;
  section.querySelector(".items").replaceChildren(view.pendingItems.length ? content : "");
}

function drawItems(name, count = views[name].columns ? ROW_PAGE_SIZE : CARD_PAGE_SIZE) {
  const view = views[name];
  for (const item of view.pendingItems.splice(0, count)) view.container.append(view.createElement(item));
  moreButton.hidden = !views[viewName].pendingItems.length;
}

function showView(name) {
  viewName = name;
  for (const button of document.querySelectorAll("[data-view]")) button.ariaPressed = button.dataset.view === name;
  for (const tile of document.querySelectorAll(".tile")) tile.ariaPressed = tile.dataset.grade === selectedGrade;
  for (const section of document.querySelectorAll(".view")) section.classList.toggle("active", section.id === name);
  resetView(name);
  drawItems(name);
}

// The faults are printed with the other parts of the report. Any other view is printed alone.
function drawForPrinting() {
  const names = viewName === "faults" ? REPORT_VIEW_NAMES.filter((name) => !views[name].isOptional || views[name].items.length) : [viewName];
  for (const section of document.querySelectorAll(".view")) section.classList.toggle("printed", names.includes(section.id));
  for (const name of names) {
    if (name !== viewName) resetView(name);
    drawItems(name, Infinity);
  }
  conditionsPanel.open = true;
}

for (const button of document.querySelectorAll("[data-view]")) {
  const view = views[button.dataset.view];
  button.hidden = view.isOptional && !view.items.length;
  button.firstElementChild.textContent = view.items.length.toLocaleString("en");
  button.onclick = () => showView(button.dataset.view);
}
for (const tile of document.querySelectorAll(".tile")) {
  tile.onclick = () => {
    selectedGrade = selectedGrade === tile.dataset.grade ? "" : tile.dataset.grade;
    showView("faults");
  };
}
searchInput.oninput = () => showView(viewName);
showView(activeFaults.length ? "faults" : data.normal.length ? "normal" : "uninspected");
drawOnDemand(moreButton, () => drawItems(viewName), drawForPrinting);
