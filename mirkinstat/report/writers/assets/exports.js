// Downloads, and the source code that reproduces the selected solution.

const FORMULA_PREFIX = /^(\s*[=+\-@]|[\t\r])/; // spreadsheets evaluate such text
const BIDIRECTIONAL_CONTROL = /[\u202a-\u202e\u2066-\u2069]/g; // R's parser rejects them
const MAX_CODE_LINE_LENGTH = 80;

const CSV_BUILDERS = {
  solutions: () => getStoredTable("solutions"),
  sizes: () => getStoredTable("sizes", [["k", "cluster"]]),
  flows: () =>
    getStoredTable("flows", [
      ["k", "cluster"],
      ["next_k", "next_cluster"],
    ]),
  clusters: () => [
    ["cluster", "name", "rows", "share", "stability", "description", "rule", "precision", "recall"],
    ...getSolution().clusters.map((cluster, index) => [
      index + 1,
      getClusterName(index),
      ...["rows", "share", "stability", "description", "rule", "precision", "recall"].map(
        (key) => cluster[key],
      ),
    ]),
  ],
  decomposition() {
    const { rows, totalRow } = buildContributionRows(Infinity);
    const convertToPercent = (share) => Number((100 * share).toFixed(4));
    return [
      ["Feature (% of the scatter)", ...listClusterNames(), "Residual", "Total"],
      ...[...rows, totalRow].map(({ name, parts }) => [
        name,
        ...[...parts, sumValues(parts)].map(convertToPercent),
      ]),
    ];
  },
  profile: () => [
    ["Feature", "Level", "Statistic", ...listClusterNames(), "All rows", "Effect size"],
    ...listProfileFeatures().flatMap((feature) =>
      feature.lines.map((line, index) => [
        feature.name,
        index ? line.label : "",
        index ? "" : feature.statistic,
        ...line.cells.map(formatCell),
        index ? null : feature.effect,
      ]),
    ),
  ],
  contrast: () => [
    ["Feature", ...state.pair.map((index) => getClusterName(index)), "Difference in SD"],
    ...listContrastLines().map((line) => [
      line.label,
      ...line.cells.map(formatCell),
      Number(line.difference.toFixed(2)),
    ]),
  ],
};

/** Return a table of the result, with a name column for each [K column, cluster column] pair. */
function getStoredTable(name, clusterColumns = []) {
  const { columns, data } = content.tables[name];
  const listNames = (row) =>
    clusterColumns.map((pair) => {
      const [k, number] = pair.map((column) => row[columns.indexOf(column)]);
      return getClusterName(
        number - 1,
        solutions.find((solution) => solution.k === k),
      );
    });
  return [
    [...columns, ...clusterColumns.map(([, column]) => `${column}_name`)],
    ...data.map((row) => [...row, ...listNames(row)]),
  ];
}

function encodeCsvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${FORMULA_PREFIX.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

function downloadFile(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function downloadCsv(name) {
  const lines = CSV_BUILDERS[name]().map((row) => `${row.map(encodeCsvCell).join(",")}\r\n`);
  const suffix = name in content.tables ? "" : `-k${state.k}`;
  // Excel needs the byte order mark to read UTF-8.
  downloadFile(`${name}${suffix}.csv`, "text/csv", `\ufeff${lines.join("")}`);
}

async function downloadSvg(name) {
  const width = Math.max(getElement(`${name}-chart`).clientWidth, 640);
  const view = await embedChart(createElement("div"), CHARTS[name](width, true));
  // XML cannot hold these control characters, even escaped.
  const svg = (await view.toSVG()).replace(/[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
  view.finalize();
  downloadFile(`${name}-k${state.k}.svg`, "image/svg+xml", svg);
}

function downloadPage() {
  pristineRoot.dataset.savedState = JSON.stringify({ k: state.k, names: state.names });
  downloadFile(
    `clusters-k${state.k}.html`,
    "text/html",
    `<!DOCTYPE html>\n${pristineRoot.outerHTML}`,
  );
}

/** Return `text` as a string literal that is valid in both Python and R. */
function quoteString(text) {
  return JSON.stringify(text).replace(
    BIDIRECTIONAL_CONTROL,
    (character) => `\\u${character.charCodeAt(0).toString(16)}`,
  );
}

/** Return `items` between `opening` and `closing`, with one item per line if they do not fit. */
function formatCall(opening, items, closing) {
  const line = opening + items.join(", ") + closing;
  return line.length <= MAX_CODE_LINE_LENGTH
    ? line
    : `${opening}\n    ${items.join(",\n    ")}\n${closing}`;
}

function formatCode() {
  const options = content.arguments[state.language];
  const hasNames = getSolution().clusters.some((cluster) => state.names[cluster.identity]);
  const names = listClusterNames().map(quoteString);
  const weights = options.some((option) => /^weights ?= ?weights$/.test(option))
    ? ", and weights its weights"
    : "";
  const comment = `# data is the table that was explored${weights}.`;
  const lines =
    state.language === "python"
      ? [
          "import mirkinstat as ms\n",
          comment,
          formatCall("result = ms.cluster(", ["data", `k=${state.k}`, ...options], ")"),
          hasNames && formatCall("result = result.rename_clusters([", names, "])"),
        ]
      : [
          "library(mirkinstat)\n",
          comment,
          formatCall("result <- itex_cluster(", ["data", `k = ${state.k}`, ...options], ")"),
          hasNames && formatCall("result <- itex_rename_clusters(result, c(", names, "))"),
        ];
  return lines.filter(Boolean).join("\n");
}

async function copyCode() {
  getSelection().selectAllChildren(getElement("code"));
  // A notebook's sandboxed frame has no access to the Clipboard API.
  const isCopied = await navigator.clipboard?.writeText(formatCode()).then(
    () => true,
    () => false,
  );
  getElement("copy").textContent = isCopied || document.execCommand("copy") ? "Copied" : "Selected";
}
