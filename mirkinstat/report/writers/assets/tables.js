// The tables of the solutions, the contributions and the profile.

const FULL_SHADE_DIFFERENCE = 1.5; // in standard deviations
const MARKED_DIFFERENCE = 0.5;
const LINES_PER_FEATURE = 3; // on average; limits the height of the profile
const MAX_SPACIOUS_K = 4;
const MAX_SHADE_PERCENT = 50;

function formatShade(colour, strength) {
  const percent = Math.round(MAX_SHADE_PERCENT * Math.min(strength, 1));
  return percent > 2
    ? `background:${colour}${Math.round(2.55 * percent)
        .toString(16)
        .padStart(2, "0")}`
    : null;
}

const createRow = (...cells) => createElement("tr", {}, ...cells);
const createRowHeading = (...children) => createElement("th", { scope: "row" }, ...children);
const createColumnHeading = (...children) => createElement("th", { scope: "col" }, ...children);
const createCell = (text, style) => createElement("td", { style }, text);

function createClusterLabel(cluster, index) {
  const name = state.names[cluster.identity] || [
    createElement("span", { class: "noun" }, "Cluster "),
    `${index + 1}`,
  ];
  return createElement("span", { class: "name" }, createMarker(cluster), name);
}

function createFeatureButton(feature, isPressed) {
  const click = () => {
    updateState({ featureId: feature.id }, ["distribution", "contributions"]);
    getElement("distribution").scrollIntoView({ block: "nearest" });
  };
  const attributes = { type: "button", "data-key": feature.id, "aria-pressed": isPressed, click };
  return createElement("button", attributes, feature.name);
}

function updateMoreButton(id, hiddenCount) {
  getElement(id).hidden = hiddenCount <= 0;
  getElement(id).textContent = `Show more (${formatAmount(hiddenCount)} left)`;
}

function renderSolutionTable() {
  const headings = ["K", "Explained", "Stability", "Entropy", "Sizes"];
  const rows = solutions.map(({ k, explained, minStability, entropy, clusters }) => {
    const sizes = clusters.map((cluster) => cluster.share).join(", ");
    const texts = [
      formatPercent(explained, 1),
      formatFixed(minStability, 2),
      formatFixed(entropy, 2),
      sizes,
    ];
    return createRow(
      createRowHeading(`${k}${k === content.recommendedK ? "\u00a0★" : ""}`),
      texts.map((text) => createCell(text)),
    );
  });
  getElement("solution-table").replaceChildren(
    createElement("thead", {}, createRow(headings.map((text) => createColumnHeading(text)))),
    createElement("tbody", {}, rows),
  );
}

/** Return the shares of T for up to `limit` features, for the rest together, and for all. */
function buildContributionRows(limit) {
  const solution = getSolution();
  const features = solution.features
    .filter((feature) => feature.contributions)
    .sort((a, b) => sumValues(b.contributions) - sumValues(a.contributions));
  const rows = features.slice(0, limit).map((feature) => ({
    feature,
    name: feature.name,
    parts: [...feature.contributions, feature.residual],
  }));
  const totals = [...solution.clusters.map((cluster) => cluster.contribution), solution.residual];
  const otherCount = content.activeFeatureCount - rows.length;
  if (otherCount) {
    const parts = totals.map((total, column) =>
      Math.max(total - sumValues(rows.map((row) => row.parts[column])), 0),
    );
    rows.push({ name: `${formatAmount(otherCount)} more`, parts });
  }
  return {
    rows,
    totalRow: { name: "All features", parts: totals },
    hiddenCount: features.length - limit,
  };
}

function renderContributions() {
  const { clusters, total, explained, residual } = getSolution();
  const { rows, totalRow, hiddenCount } = buildContributionRows(state.contributionLimit);
  const maxShare =
    Math.max(...rows.flatMap((row) => (row.feature ? row.feature.contributions : []))) || 1;
  const decimals = clampValue(-Math.floor(Math.log10(maxShare)) - 1, 1, 4);
  const selectedId = getSelectedFeature().id;
  const createContributionRow = ({ feature, name, parts }) =>
    createRow(
      createRowHeading(
        feature ? createFeatureButton(feature, `${feature.id === selectedId}`) : name,
      ),
      [...parts, sumValues(parts)].map((share, column) =>
        createCell(
          formatFixed(100 * share, decimals),
          feature && column < clusters.length && formatShade(theme.positive, share / maxShare),
        ),
      ),
    );
  const headings = ["Feature", ...clusters.map(createClusterLabel), "Residual", "Total"];
  replaceChildren(
    getElement("contribution-table"),
    createElement("thead", {}, createRow(headings.map((heading) => createColumnHeading(heading)))),
    createElement("tbody", {}, rows.map(createContributionRow)),
    createElement("tfoot", {}, createContributionRow(totalRow)),
  );
  getElement("contribution-table").classList.toggle("dense", state.k > MAX_SPACIOUS_K);
  updateMoreButton("more-contributions", hiddenCount);
  getElement("identity").textContent =
    `The scatter T is the total spread of the standardised data. Here T = ${formatAmount(total)}: ` +
    `the clusters explain ${formatPercent(explained, 1)}, and the residual of ${formatPercent(residual, 1)} is the spread within them.`;
}

/** Return the features that match the query, in the order of `state.sort`. */
function listProfileFeatures() {
  const query = state.query.trim().toLowerCase();
  const { key, isDescending } = state.sort;
  const sign = isDescending ? -1 : 1;
  const isMatch = (text) => text.toLowerCase().includes(query);
  // A feature with several lines is ranked by the one that is most extreme in the sort direction.
  const getRank = (feature) =>
    key === "effect"
      ? sign * feature.effect
      : Math.min(
          Number.MAX_VALUE,
          ...feature.lines.filter((line) => line.z).map((line) => sign * line.z[key]),
        );
  const compareNames = new Intl.Collator(undefined, { numeric: true }).compare;
  return getSolution()
    .features.filter(
      (feature) => isMatch(feature.column) || feature.lines.some((line) => isMatch(line.label)),
    )
    .sort((a, b) =>
      key === "name" ? sign * compareNames(a.name, b.name) : getRank(a) - getRank(b),
    );
}

function createSortHeading(key, label, detail) {
  const isSorted = state.sort.key === key;
  const isDescending = isSorted ? !state.sort.isDescending : key !== "name";
  const click = () => updateState({ sort: { key, isDescending } }, ["profile"]);
  const button = createElement(
    "button",
    { type: "button", "data-key": `sort-${key}`, click },
    typeof label === "string" ? createElement("span", {}, label) : label,
    detail && createElement("small", {}, detail),
  );
  const order = isSorted && (state.sort.isDescending ? "descending" : "ascending");
  return createElement("th", { scope: "col", "aria-sort": order }, button);
}

function createProfileCell([text, aside], z = 0) {
  const style = formatShade(
    z > 0 ? theme.positive : theme.negative,
    Math.abs(z) / FULL_SHADE_DIFFERENCE,
  );
  const direction = Math.abs(z) >= MARKED_DIFFERENCE && (z > 0 ? "high" : "low");
  const value = createElement("span", { class: direction }, text);
  return createElement("td", { style }, value, aside && [" ", createElement("small", {}, aside)]);
}

function createProfileGroup(feature) {
  const role = feature.contributions ? "" : ", supplementary";
  const rows = feature.lines.map((line, index) =>
    createRow(
      index
        ? createRowHeading(line.label)
        : createRowHeading(
            createFeatureButton(feature),
            createElement("small", {}, feature.statistic + role),
          ),
      line.cells.map((cell, column) => createProfileCell(cell, line.z?.[column] ?? 0)),
      createCell(index ? "" : formatFixed(feature.effect, 2)),
    ),
  );
  return createElement("tbody", {}, rows);
}

function renderProfile() {
  const solution = getSolution();
  const features = listProfileFeatures();
  let lineCount = 0;
  const visibleFeatures = features.slice(0, state.profileLimit).filter((feature) => {
    lineCount += feature.lines.length;
    return lineCount - feature.lines.length < LINES_PER_FEATURE * state.profileLimit;
  });
  const headings = createRow(
    createSortHeading("name", "Feature"),
    solution.clusters.map((cluster, index) =>
      createSortHeading(index, createClusterLabel(cluster, index), cluster.rows),
    ),
    createColumnHeading("All rows"),
    createSortHeading("effect", "Effect size"),
  );
  replaceChildren(
    getElement("profile-table"),
    createElement("thead", {}, headings),
    visibleFeatures.map(createProfileGroup),
  );
  updateMoreButton("more-features", features.length - visibleFeatures.length);
  getElement("profile-table").classList.toggle("dense", state.k > MAX_SPACIOUS_K);
  getElement("profile-note").textContent = [
    !features.length && "No feature matches.",
    content.sizeUnit === "weight" && "Counts are of rows; the rest is weighted.",
    solution.features.length < solution.featureCount &&
      `This page holds the ${formatAmount(solution.features.length)} features of largest effect, of ${formatAmount(solution.featureCount)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
