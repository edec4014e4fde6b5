// The contrast of two clusters.

const MAX_CONTRAST_LINES = 12;
const MIN_TICK_SPACING = 62;

/** Return every profile line of the two contrasted clusters, largest difference first. */
function listContrastLines() {
  const [first, second] = state.pair;
  return getSolution()
    .features.flatMap((feature) =>
      feature.lines
        .map((line, index) => ({
          ...line,
          label: index ? `${feature.name}: ${line.label}` : feature.name,
        }))
        .filter((line) => line.z)
        .map((line) => ({
          label: line.label,
          featureId: feature.id,
          difference: line.z[first] - line.z[second],
          z: [line.z[first], line.z[second]],
          cells: [line.cells[first], line.cells[second]],
        })),
    )
    .filter((line) => line.cells.every(([text]) => text !== "–"))
    .sort((a, b) => Math.abs(b.difference) - Math.abs(a.difference));
}

function buildContrastSpec(width) {
  const lines = listContrastLines().slice(0, MAX_CONTRAST_LINES);
  const clusters = state.pair.map((index) => getSolution().clusters[index]);
  // On a narrow screen, each label has a line of its own above the dots.
  const isNarrow = width < NARROW_WIDTH + 120;
  const [top, step] = [30, isNarrow ? 42 : 28];
  const formatBriefly = ([text, aside]) => (aside.endsWith("%)") ? aside.slice(1, -1) : text);
  const formatValue = isNarrow ? formatBriefly : formatCell;
  const cellWidths = lines.flatMap((line) =>
    line.cells.map((cell) => measureText(formatValue(cell))),
  );
  const columnWidth = Math.min(Math.max(isNarrow ? 72 : 130, ...cellWidths) + 14, width * 0.3);
  const labelWidth = isNarrow
    ? width
    : Math.min(Math.max(0, ...lines.map((line) => measureText(line.label))), width * 0.3);
  const [left, right] = [isNarrow ? 10 : labelWidth + 24, width - 2 * columnWidth - 10];
  const [minZ, maxZ] = getExtent([-0.5, 0.5, ...lines.flatMap((line) => line.z)]);
  const scale = (z) => left + ((z - minZ) / (maxZ - minZ)) * (right - left);
  const getY = (row) => top + (row + 1) * step - 14;
  const bottom = top + lines.length * step;
  const getColumnX = (side) => width - (1 - side) * columnWidth - 2;
  const dots = lines.flatMap((line, row) =>
    clusters.map((cluster, side) => ({
      x: scale(line.z[side]),
      y: getY(row),
      fill: getColour(cluster),
      shape: getMarkerPath(cluster),
      tooltip: `${getClusterName(state.pair[side])}\n${line.label}: ${formatCell(line.cells[side])}`,
    })),
  );
  const cells = lines.flatMap((line, row) =>
    line.cells.map((cell, side) => ({
      x: getColumnX(side),
      y: getY(row),
      text: formatValue(cell),
    })),
  );
  const headings = clusters.map((cluster, side) => {
    const text = getClusterName(state.pair[side]);
    const x = getColumnX(side) - Math.min(measureText(text), columnWidth - 24);
    return { x, text, fill: getColour(cluster), shape: getMarkerPath(cluster) };
  });
  const tickStep = 2 ** Math.ceil(Math.log2(((maxZ - minZ) * MIN_TICK_SPACING) / (right - left)));
  const [firstTick, lastTick] = [Math.ceil(minZ / tickStep), Math.floor(maxZ / tickStep)];
  const tickValues = Array.from(
    { length: lastTick - firstTick + 1 },
    (_, index) => (firstTick + index) * tickStep,
  );
  const ticks = tickValues.map((z) => ({
    x: scale(z),
    text: z ? `${z > 0 ? "+" : "−"}${Math.abs(z)} SD` : "All rows",
    stroke: z ? "#eef1f4" : NEUTRAL_COLOUR,
  }));
  const segments = lines.map((line, row) => ({
    x: scale(line.z[0]),
    x2: scale(line.z[1]),
    y: getY(row),
  }));
  const labels = lines.map((line, row) => ({
    y: getY(row) - (isNarrow ? 17 : 0),
    text: line.label,
  }));
  return createSpec(width, bottom + 24, [
    createLayer("rule", ticks, { y: top, y2: bottom }),
    createLayer("text", ticks, {
      y: bottom + 12,
      align: "center",
      fill: theme.muted,
      stroke: null,
      fontSize: isNarrow ? 10 : 11,
    }),
    createLayer("rule", segments, { stroke: NEUTRAL_COLOUR, strokeWidth: 2 }),
    createLayer("symbol", dots, { size: 150 }),
    createLayer("text", labels, { x: 0, limit: labelWidth + 2, fontWeight: isNarrow ? 600 : 400 }),
    createLayer("text", cells, { align: "right", limit: columnWidth - 6 }),
    createLayer(
      "symbol",
      headings.map((heading) => ({ ...heading, x: heading.x - 10 })),
      { y: 14, size: 110 },
    ),
    createLayer("text", headings, { y: 14, fill: theme.text, limit: columnWidth - 22 }),
  ]);
}
