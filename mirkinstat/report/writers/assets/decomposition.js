// The bar of the scatter, and a feature's distribution by cluster.

function buildScatterSpec(width) {
  const { clusters, residual } = getSolution();
  const parts = clusters.map((cluster, index) => [
    getClusterName(index),
    cluster.contribution,
    getColour(cluster),
  ]);
  const [bars, labels] = [[], []];
  let x = 0;
  for (const [name, share, fill] of [...parts, ["Residual", residual, theme.grid]]) {
    const text = `${name}: ${formatPercent(share, 1)}`;
    const bar = { x, y: 2, width: share * width, height: 32, fill, tooltip: text };
    bars.push(bar);
    labels.push(createBarLabel(bar, [text, name, formatPercent(share)]));
    x += bar.width;
  }
  return createSpec(width, 36, [
    createLayer("rect", bars, { stroke: "#fff", strokeWidth: 1.5, cornerRadius: 3 }),
    createLayer("text", labels, { align: "center" }),
  ]);
}

function buildDistributionSpec(width) {
  const { clusters } = getSolution();
  const { name, distribution } = getSelectedFeature();
  const { levels, edges, ticks, shares, isLog } = distribution;
  const names = [...listClusterNames(), "All rows"];
  const left = Math.min(Math.max(...names.map(measureText)), width / 4) + 12;
  const step = Math.max(30, Math.min(64, 320 / names.length));
  const [binWidth, bottom] = [(width - left - 16) / shares[0].length, names.length * step];
  const hasValueLabels = Boolean(levels) && binWidth >= 30;
  const scale = (step - (hasValueLabels ? 17 : 6)) / (Math.max(...shares.flat()) || 1);
  const gap = levels ? Math.max(binWidth * 0.2, binWidth - 70) : 1;
  const bars = shares.flatMap((row, index) =>
    row.map((share, bin) => ({
      x: left + bin * binWidth + gap / 2,
      y: (index + 1) * step - share * scale,
      height: share * scale,
      fill: clusters[index] ? getColour(clusters[index]) : NEUTRAL_COLOUR,
      text: share ? formatPercent(share) : "",
      tooltip: `${names[index]}\n${levels?.[bin] ?? `${edges[bin]} to ${edges[bin + 1]}`}: ${formatPercent(share, 1)}`,
    })),
  );
  const tickLabels = levels
    ? levels.map((text, bin) => ({ x: left + (bin + 0.5) * binWidth, text }))
    : ticks.map((bin) => ({ x: left + bin * binWidth, text: edges[bin] }));
  const labelWidth = Math.max(0, ...tickLabels.map(({ text }) => measureText(text)));
  const spacing = tickLabels.length > 1 ? tickLabels[1].x - tickLabels[0].x : width - left;
  const isRotated = labelWidth + 4 > spacing;
  const axisHeight = isRotated ? Math.min(labelWidth, 110) * 0.72 + 22 : 26;
  const valueLabels = bars.map(({ x, y, text }) => ({
    x: x + (binWidth - gap) / 2,
    y: y - 7,
    text,
  }));
  const rows = names.map((text, index) => ({ y: (index + 1) * step, text }));
  const axisTitle = {
    x: (left + width) / 2,
    y: bottom + axisHeight + 6,
    text: name + (isLog ? " (log scale)" : ""),
  };
  return createSpec(width, bottom + axisHeight + 18, [
    createLayer("rect", bars, { width: binWidth - gap }),
    createLayer("rule", rows, { x: left, x2: width - 16 }),
    createLayer("text", hasValueLabels ? valueLabels : [], {
      align: "center",
      fontSize: 11,
      fill: theme.muted,
    }),
    createLayer("text", rows, { x: left - 8, dy: -9, align: "right", limit: left - 8 }),
    createLayer("rule", levels ? [] : tickLabels, {
      y: bottom,
      y2: bottom + 4,
      stroke: theme.muted,
    }),
    createLayer("text", tickLabels, {
      y: bottom + (isRotated ? 9 : 14),
      fill: theme.muted,
      fontSize: 11,
      ...(isRotated ? { angle: -45, align: "right", limit: 110 } : { align: "center" }),
    }),
    createLayer("text", [axisTitle], { align: "center", limit: width - left }),
  ]);
}
