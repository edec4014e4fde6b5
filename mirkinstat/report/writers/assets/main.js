// The views, their scheduling, and the event listeners.

const CHARTS = {
  tree: buildTreeSpec,
  map: buildMapSpec,
  scatter: buildScatterSpec,
  distribution: buildDistributionSpec,
  contrast: buildContrastSpec,
};
// The id of the element whose position gives a view its priority, and the view's render function.
const VIEWS = {
  finding: ["finding", renderFinding],
  tree: ["tree-chart", () => renderChart("tree")],
  map: ["map-chart", () => (renderMapLegend(), renderChart("map"))],
  cards: ["cards", renderCards],
  scatter: ["scatter-chart", () => renderChart("scatter")],
  contributions: ["contribution-table", renderContributions],
  distribution: ["distribution", renderDistribution],
  profile: ["profile", renderProfile],
  contrast: ["contrast", renderContrast],
  code: ["reproduce", renderCode],
};
const FRAME_MILLISECONDS = 17;
const vegaViews = new Map();
const staleViews = new Set();
const chartWidths = new Map();
let renderTimer = null;

async function renderChart(name) {
  const spec = CHARTS[name](chartWidths.get(name) || 640);
  const element = createElement("div");
  const view = await embedChart(element, spec, name === "map" ? "canvas" : "svg");
  if (name === "tree")
    view.addEventListener("click", (event, item) => item?.datum?.k && selectK(item.datum.k));
  getElement(`${name}-chart`).replaceChildren(element);
  vegaViews.get(name)?.finalize();
  vegaViews.set(name, view);
}

function renderFinding() {
  const { k, lead, verdict } = getSolution();
  getElement("finding").textContent = `${lead} ${verdict}`;
  document.querySelector(`[name="k"][value="${k}"]`).checked = true;
}

function renderDistribution() {
  const feature = getSelectedFeature();
  setOptions(
    getElement("feature"),
    getSolution().features.map(({ id, name }) => [id, name]),
    feature.id,
  );
  getElement("distribution-note").textContent =
    "Each bar is a share of its cluster, without missing values." +
    (feature.distribution.levels ? "" : " The end bars include any far-out values.");
  return renderChart("distribution");
}

function renderContrast() {
  getElement("contrast").hidden = state.k === 1;
  if (state.k === 1) return;
  const names = listClusterNames();
  setOptions(getElement("first-cluster"), [...names.entries()], state.pair[0]);
  setOptions(getElement("second-cluster"), [...names.entries()], state.pair[1]);
  const [first, second] = state.pair.map((index) => names[index]);
  const labels = listContrastLines()
    .slice(0, 3)
    .map((line) => line.label);
  const summary = `${first} and ${second} differ most in ${new Intl.ListFormat("en-GB").format(labels)}.`;
  getElement("contrast-note").textContent =
    `${labels.length ? summary : ""} Marks show the distance from all rows, in standard deviations (SD).`;
  getElement("contrast-chart").ariaLabel = summary;
  return renderChart("contrast");
}

function renderCode() {
  getElement("code").textContent = formatCode();
  getElement("copy").textContent = "Copy";
  getElement("methods").textContent = getSolution().methods;
}

function isInViewport(id) {
  const { top, bottom } = getElement(id).getBoundingClientRect();
  return bottom >= 0 && top <= innerHeight;
}

/** Apply `changes`. Render the visible of `viewNames` now, and the rest in later tasks. */
function updateState(changes, viewNames = Object.keys(VIEWS)) {
  Object.assign(state, changes);
  document.querySelector("main").ariaBusy = true;
  getElement("tooltip").hidden = true;
  viewNames.forEach((name) => staleViews.add(name));
  // The map is the slowest view, so it must not delay the first paint of the others.
  const isUrgent = (name) => isInViewport(VIEWS[name][0]) && (name !== "map" || !viewNames[1]);
  viewNames.filter(isUrgent).forEach(renderView);
  clearTimeout(renderTimer);
  renderTimer = setTimeout(renderNextView, FRAME_MILLISECONDS);
}

function renderView(name) {
  staleViews.delete(name);
  VIEWS[name][1]();
}

function renderNextView() {
  const [name] = staleViews;
  if (!name) {
    document.querySelector("main").ariaBusy = false;
    return;
  }
  renderView(name);
  renderTimer = setTimeout(renderNextView);
}

function selectK(k) {
  const sort =
    typeof state.sort.key === "number" ? { key: "effect", isDescending: true } : state.sort;
  updateState({ k, sort, pair: [0, 1], highlightedIndex: null });
}

/** Set one side of the contrast. Choosing the other side's cluster swaps the two. */
function selectContrastCluster(side, index) {
  const pair =
    state.pair[1 - side] === index ? state.pair.toReversed() : state.pair.with(side, index);
  updateState({ pair }, ["contrast"]);
}

function measureCharts() {
  for (const name in CHARTS) {
    chartWidths.set(name, getElement(`${name}-chart`).clientWidth || chartWidths.get(name));
  }
}

function addListeners() {
  const listen = (selector, type, listener) =>
    document
      .querySelectorAll(selector)
      .forEach((element) => element.addEventListener(type, (event) => listener(element, event)));
  listen('[name="k"]', "change", ({ value }) => selectK(Number(value)));
  listen('[name="plane"]', "change", ({ value }) => updateState({ plane: value }, ["map"]));
  listen('[name="language"]', "change", ({ value }) => updateState({ language: value }, ["code"]));
  listen("#show-arrows", "change", ({ checked }) => updateState({ showArrows: checked }, ["map"]));
  listen("#feature", "change", ({ value }) =>
    updateState({ featureId: Number(value) }, ["distribution", "contributions"]),
  );
  listen("#search", "input", ({ value }) =>
    updateState({ query: value, profileLimit: PAGE_SIZE }, ["profile"]),
  );
  listen("#more-features", "click", () =>
    updateState({ profileLimit: state.profileLimit + 2 * PAGE_SIZE }, ["profile"]),
  );
  listen("#more-contributions", "click", () =>
    updateState({ contributionLimit: state.contributionLimit + 2 * PAGE_SIZE }, ["contributions"]),
  );
  listen("#first-cluster", "change", ({ value }) => selectContrastCluster(0, Number(value)));
  listen("#second-cluster", "change", ({ value }) => selectContrastCluster(1, Number(value)));
  listen("[data-csv]", "click", ({ dataset }) => downloadCsv(dataset.csv));
  listen("[data-svg]", "click", ({ dataset }) => downloadSvg(dataset.svg));
  listen("#copy", "click", copyCode);
  listen("#save", "click", downloadPage);
  // In a srcdoc frame, a fragment link would navigate to the notebook's own address.
  listen("nav a", "click", (link, event) => {
    event.preventDefault();
    const section = document.querySelector(link.getAttribute("href"));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
  let pageWidth = document.body.clientWidth;
  new ResizeObserver(() => {
    if (pageWidth === document.body.clientWidth) return;
    pageWidth = document.body.clientWidth;
    measureCharts();
    setTimeout(() => updateState({}, Object.keys(CHARTS)));
  }).observe(document.body);
}

function initialisePage() {
  getElement("fallback").remove();
  getElement("explorer").hidden = false;
  getElement("recommendation").textContent = content.recommendation;
  getElement("flow-download").hidden = !content.tables.flows;
  getElement("notes").append(...content.notes.map((note) => createElement("li", {}, note)));
  getElement("privacy").textContent = content.rowLabels.length
    ? "This page names the rows on its map."
    : "This page holds summaries and map positions, and no row labels or records.";
  for (const { k } of solutions) {
    const isRecommended = k === content.recommendedK;
    const label = `${k} cluster${k > 1 ? "s" : ""}${isRecommended ? ", recommended" : ""}`;
    const input = createElement("input", {
      type: "radio",
      name: "k",
      value: k,
      "aria-label": label,
    });
    getElement("k-choices").append(
      createElement(
        "label",
        {},
        input,
        createElement("span", {}, `${k}${isRecommended ? " ★" : ""}`),
      ),
    );
  }
  renderSolutionTable();
  measureCharts();
  addListeners();
  // The empty sections would all count as visible, so render the first screen explicitly.
  Object.keys(VIEWS).forEach((name) => staleViews.add(name));
  updateState({}, ["finding", "tree", "map"]);
}

initialisePage();
