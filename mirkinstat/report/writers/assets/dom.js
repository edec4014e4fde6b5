// Elements, cluster markers and number formats. Text enters the document only as text nodes.

// SVG paths in the square from -1 to 1, in the order of the static figures' markers.
const MARKER_PATHS = [
  "M-.9,0A.9,.9 0 1 0 .9,0A.9,.9 0 1 0 -.9,0Z",
  "M-.8,-.8H.8V.8H-.8Z",
  "M0,-1L1,.8H-1Z",
  "M0,-1L1,0L0,1L-1,0Z",
  "M0,1L1,-.8H-1Z",
  "M-.35,-1H.35V-.35H1V.35H.35V1H-.35V.35H-1V-.35H-.35Z",
  "M-.5,-1L0,-.5L.5,-1L1,-.5L.5,0L1,.5L.5,1L0,.5L-.5,1L-1,.5L-.5,0L-1,-.5Z",
];

const getElement = (id) => document.getElementById(id);
const getColour = (cluster) => theme.colours[cluster.colour % theme.colours.length];
const getMarkerPath = (cluster) => MARKER_PATHS[cluster.colour % MARKER_PATHS.length];
const sumValues = (values) => values.reduce((total, value) => total + value, 0);
const getExtent = (values) => [Math.min(...values), Math.max(...values)];
const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);
const formatFixed = (value, decimals) => value?.toFixed(decimals) ?? "–";
const formatPercent = (share, decimals = 0) => `${formatFixed(100 * share, decimals)}%`;
const formatCell = (cell) => cell.filter(Boolean).join(" ");
const formatAmount = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
}).format;

/** Return an element. A function in `attributes` is a listener; null and false are omitted. */
function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

function createMarker(cluster) {
  const namespace = "http://www.w3.org/2000/svg";
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(namespace, tag));
  svg.setAttribute("class", "marker");
  svg.setAttribute("viewBox", "-1 -1 2 2");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", getMarkerPath(cluster));
  path.setAttribute("fill", getColour(cluster));
  svg.append(path);
  return svg;
}

/** Replace the children of `parent`, and refocus the new element with the same data-key. */
function replaceChildren(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children.flat());
  if (key) parent.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
}

function setOptions(select, options, selectedValue) {
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  select.value = selectedValue;
}

function showTooltip(event, text) {
  const tooltip = getElement("tooltip");
  tooltip.hidden = !text;
  if (!text) return;
  tooltip.textContent = text;
  const left = Math.min(event.clientX + 12, root.clientWidth - tooltip.offsetWidth - 4);
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${Math.max(event.clientY - tooltip.offsetHeight - 8, 0)}px`;
}
