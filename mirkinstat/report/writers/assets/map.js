// The map of the sampled rows.

const MAX_MAP_LABEL_WIDTH = 150;
const LABEL_HEIGHT = 17;
const MIN_ARROW_LENGTH = 0.25; // relative to the longest arrow

function getPlane() {
  return state.plane === "principal" ? content.principal : getSolution().discriminant;
}

/** Return the x and y scales. On the principal plane, they have the same unit. */
function createMapScales(plane, bounds) {
  const extents = [plane.x, plane.y].map((values) => getExtent([-1, 1, ...values]));
  const lengths = [bounds.x2 - bounds.x1, bounds.y2 - bounds.y1];
  let units = extents.map(([low, high], axis) => (0.9 * lengths[axis]) / (high - low));
  if (state.plane === "principal") units = units.map(() => Math.min(...units));
  const [middleX, middleY] = extents.map(([low, high]) => (low + high) / 2);
  return [
    (x) => (bounds.x1 + bounds.x2) / 2 + (x - middleX) * units[0],
    (y) => (bounds.y1 + bounds.y2) / 2 - (y - middleY) * units[1],
  ];
}

/** Return a box for `text` near (x, y) that overlaps none of `boxes`, and add it; or else null. */
function positionLabel(text, x, y, offsets, bounds, boxes) {
  const width = Math.min(measureText(text), MAX_MAP_LABEL_WIDTH) + 10;
  for (const [dx, dy] of offsets) {
    const box = {
      x: clampValue(x + ((dx - 1) * width) / 2, bounds.x1, bounds.x2 - width),
      y: clampValue(y + (dy - 0.5) * LABEL_HEIGHT, bounds.y1, bounds.y2 - LABEL_HEIGHT),
      width,
      text,
    };
    const isOverlapping = (other) =>
      box.x < other.x + other.width &&
      other.x < box.x + width &&
      Math.abs(box.y - other.y) < LABEL_HEIGHT;
    if (!boxes.some(isOverlapping)) {
      boxes.push(box);
      return box;
    }
  }
  return null;
}

/** Return the arrows in pixels, with one scale factor that keeps all of them inside `bounds`. */
function layOutArrows(plane, [getX, getY], bounds, boxes) {
  const [x, y] = [getX(0), getY(0)];
  const vectors = plane.arrows.map((arrow) => ({
    ...arrow,
    dx: getX(arrow.x) - x,
    dy: getY(arrow.y) - y,
  }));
  const maxLength = Math.max(...vectors.map(({ dx, dy }) => Math.hypot(dx, dy)));
  const visible = vectors.filter(({ dx, dy }) => Math.hypot(dx, dy) > MIN_ARROW_LENGTH * maxLength);
  const limits = visible.flatMap(({ dx, dy }) => [
    Math.abs(((dx > 0 ? bounds.x2 : bounds.x1) - x) / dx),
    Math.abs(((dy > 0 ? bounds.y2 : bounds.y1) - y) / dy),
  ]);
  const factor = 0.8 * Math.min(...limits);
  return visible.flatMap(({ label, dx, dy }) => {
    const [x2, y2] = [x + factor * dx, y + factor * dy];
    const [side, rise] = [Math.sign(dx), Math.sign(dy) || 1];
    const offsets = [
      [side * 1.05, rise * 0.4],
      [0, rise],
      [side * 1.05, -rise * 0.6],
      [0, -rise],
      [0, 2 * rise],
    ];
    const box = positionLabel(label, x2, y2, offsets, bounds, boxes);
    return box ? [{ x, y, x2, y2, angle: 90 + (Math.atan2(dy, dx) * 180) / Math.PI, box }] : [];
  });
}

function buildMapPoints(plane, [getX, getY]) {
  const { clusters, pointClusters, pointPercents } = getSolution();
  const names = listClusterNames();
  const baseSize = clampValue(900 / Math.sqrt(plane.x.length), 28, 100);
  const sortedCounts = content.pointCounts.toSorted((a, b) => a - b);
  const medianCount = sortedCounts[sortedCounts.length >> 1];
  return pointClusters.map((index, row) => {
    const [colour, count] = [getColour(clusters[index]), content.pointCounts[row]];
    const isCertain = pointPercents[row] >= content.minCertainPercent;
    const lines = [
      content.rowLabels[row],
      `${names[index]}, with probability ${pointPercents[row]}%`,
      count > 1 && `${formatAmount(count)} identical rows`,
    ];
    return {
      x: getX(plane.x[row]),
      y: getY(plane.y[row]),
      shape: getMarkerPath(clusters[index]),
      size: baseSize * clampValue(count / medianCount, 0.5, 12),
      fill: isCertain ? colour : "transparent",
      stroke: isCertain ? null : colour,
      opacity: [null, index].includes(state.highlightedIndex) ? 0.75 : 0.08,
      tooltip: lines.filter(Boolean).join("\n"),
    };
  });
}

/** Return the map. A downloaded one has a legend, which the page shows as buttons. */
function buildMapSpec(width, isDownload = false) {
  const { clusters, centres } = getSolution();
  const plane = getPlane();
  const height = Math.round(clampValue(0.9 * width, 300, 410));
  const bounds = { x1: 20, x2: width - 1, y1: 1, y2: height - 22 };
  const scales = createMapScales(plane, bounds);
  const boxes = [];
  const centreLabels = centres[state.plane].flatMap(([x, y], index) => {
    if (x === null) return [];
    const position = (text) =>
      positionLabel(
        text,
        scales[0](x),
        scales[1](y),
        [
          [0, 0],
          [0, -1.1],
          [0, 1.1],
        ],
        bounds,
        boxes,
      );
    const name = state.names[clusters[index].identity];
    const box = (name && position(name)) || position(`${index + 1}`);
    return box ? [{ ...box, stroke: getColour(clusters[index]) }] : [];
  });
  const arrows = state.showArrows ? layOutArrows(plane, scales, bounds, boxes) : [];
  const arrowLabels = arrows.map(({ box }) => box);
  const labelStyle = {
    dx: 5,
    dy: LABEL_HEIGHT / 2 + 0.5,
    limit: MAX_MAP_LABEL_WIDTH + 1,
    stroke: null,
    fill: theme.text,
  };
  const [xTitle, yTitle] = plane.shares.map((share, axis) =>
    state.plane === "principal"
      ? `Component ${axis + 1}: ${share} of the scatter`
      : `Axis ${axis + 1}: clusters explain ${share}`,
  );
  const titles = [
    { x: (bounds.x1 + bounds.x2) / 2, y: height - 9, text: xTitle, angle: 0 },
    { x: 8, y: bounds.y2 / 2, text: yTitle, angle: -90 },
  ];
  const legend = (isDownload ? clusters : []).map((cluster, index) => ({
    x: bounds.x1 + 6 + ((index % 3) * width) / 3,
    y: height + 14 + 18 * Math.floor(index / 3),
    text: getClusterName(index),
    fill: getColour(cluster),
    shape: getMarkerPath(cluster),
  }));
  return createSpec(width, legend.length ? legend.at(-1).y + 14 : height, [
    createLayer("rect", [{ x: bounds.x1, x2: bounds.x2, y: bounds.y1, y2: bounds.y2 }], {
      fill: "#fbfcfd",
      stroke: theme.grid,
      cornerRadius: 6,
    }),
    createLayer("symbol", buildMapPoints(plane, scales), { strokeWidth: 1.3 }),
    createLayer(
      "rule",
      arrows.map(({ x, y, x2, y2 }) => ({ x, y, x2, y2 })),
      { stroke: theme.muted, opacity: 0.7 },
    ),
    createLayer(
      "symbol",
      arrows.map(({ x2, y2, angle }) => ({ x: x2, y: y2, angle })),
      { shape: "M0,-1L.7,1H-.7Z", size: 55, fill: theme.muted },
    ),
    createLayer("rect", arrowLabels, {
      height: LABEL_HEIGHT,
      fill: "#fbfcfd",
      opacity: 0.8,
      cornerRadius: 4,
    }),
    createLayer("text", arrowLabels, labelStyle),
    createLayer("rect", centreLabels, {
      height: LABEL_HEIGHT,
      fill: "#fff",
      strokeWidth: 2,
      cornerRadius: 8,
    }),
    createLayer("text", centreLabels, labelStyle),
    createLayer("text", titles, { align: "center", fill: theme.muted, fontSize: 11 }),
    createLayer("symbol", legend, { size: 100 }),
    createLayer("text", legend, { dx: 10, fill: theme.text, limit: width / 3 - 40 }),
  ]);
}

function renderMapLegend() {
  const { clusters, pointPercents } = getSolution();
  const buttons = clusters.map((cluster, index) => {
    const isPressed = state.highlightedIndex === index;
    const click = () => updateState({ highlightedIndex: isPressed ? null : index }, ["map"]);
    const attributes = { type: "button", "data-key": index, "aria-pressed": `${isPressed}`, click };
    return createElement("button", attributes, createMarker(cluster), getClusterName(index));
  });
  replaceChildren(getElement("legend"), buttons);
  const hasUncertainRows = pointPercents.some((percent) => percent < content.minCertainPercent);
  getElement("map-note").textContent = [
    content.sample,
    state.plane === "principal"
      ? "This is the flat view that keeps most of the spread, whatever the clusters."
      : "This view is chosen to pull the clusters apart, so gaps here do not prove that they are real.",
    hasUncertainRows &&
      `Hollow marks are uncertain rows: under ${content.minCertainPercent}% likely to be in their cluster.`,
    "An arrow points to high values of a feature.",
  ]
    .filter(Boolean)
    .join(" ");
}
