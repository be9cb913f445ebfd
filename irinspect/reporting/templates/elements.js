// Elements are built from nodes and never from markup, so that text from files stays text.
function populateElement(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes, ...children) => populateElement(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Draws a list one page at a time as `moreButton` nears the viewport, so that load time is independent of its length.
function drawOnDemand(moreButton, drawPage, drawAll) {
  moreButton.onclick = drawPage;
  new IntersectionObserver((entries) => entries.at(-1).isIntersecting && drawPage(), { rootMargin: "600px" }).observe(moreButton);
  addEventListener("beforeprint", () => {
    drawAll();
    for (const image of document.images) image.loading = "eager";
  });
}
