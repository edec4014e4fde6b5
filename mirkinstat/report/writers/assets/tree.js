// The cluster tree.

function buildTreeSpec(width) {
  const [top, barHeight] = [24, 22];
  const step = Math.max(44, Math.min(width < NARROW_WIDTH ? 48 : 90, 410 / solutions.length));
  const columnWidth = width < NARROW_WIDTH ? 46 : 60;
  const [left, right] = [42, width - 3 * columnWidth];
  const getX = (position) => left + position * (right - left);
  const getY = (level) => top + (level + 0.5) * step;
  const bands = solutions.map(({ k }, level) => ({
    k,
    y: getY(level - 0.5),
    fill: k === state.k ? "#e6eef6" : "transparent",
    tooltip: "",
  }));
  const ribbons = content.links.map((link) => {
    const [source, target] = solutions.slice(link.level);
    const [x0, x1] = [getX(link.source_left), getX(link.target_left)];
    const [y0, y1] = [getY(link.level) + barHeight / 2, getY(link.level + 1) - barHeight / 2];
    const [middle, breadth] = [(y0 + y1) / 2, link.width * (right - left)];
    const amount = formatAmount(link.weight);
    const share = formatPercent(link.width / source.clusters[link.source].width);
    return {
      path:
        `M${x0},${y0}C${x0},${middle} ${x1},${middle} ${x1},${y1}h${breadth}` +
        `C${x1 + breadth},${middle} ${x0 + breadth},${middle} ${x0 + breadth},${y0}Z`,
      fill: getColour(target.clusters[link.target]),
      tooltip:
        `${share} of ${getClusterName(link.source, source)} (K = ${source.k})\n` +
        `goes to ${getClusterName(link.target, target)} (K = ${target.k})\n` +
        `${content.sizeUnit}: ${amount}`,
    };
  });
  const [bars, labels, statistics] = [[], [], []];
  solutions.forEach((solution, level) => {
    const { k, explained, minStability, entropy, clusters } = solution;
    const y = getY(level);
    clusters.forEach((cluster, index) => {
      const name = getClusterName(index, solution);
      const bar = {
        k,
        x: getX(cluster.left),
        y: y - barHeight / 2,
        width: Math.max(cluster.width * (right - left), 1.5),
        height: barHeight,
        fill: getColour(cluster),
        tooltip: `${name} (K = ${k})\n${formatClusterSize(cluster)}`,
      };
      bars.push(bar);
      labels.push(
        createBarLabel(bar, [state.names[cluster.identity] || "", `${index + 1}`].filter(Boolean)),
      );
    });
    const fontWeight = k === state.k ? 700 : 400;
    const warning = clusters.some((cluster) => cluster.isUnstable) ? "! " : "";
    const star = k === content.recommendedK ? " ★" : "";
    const texts = [
      formatPercent(explained),
      warning + formatFixed(minStability, 2),
      formatFixed(entropy, 2),
    ];
    statistics.push({ x: 6, y, text: k + star, align: "left", fontWeight, fill: theme.text });
    texts.forEach((text, column) => {
      const fill = text.startsWith("!") ? "#8a3b00" : theme.text;
      statistics.push({
        x: right + (column + 1) * columnWidth - 4,
        y,
        text,
        align: "right",
        fontWeight,
        fill,
      });
    });
  });
  const headings = ["Explained", "Stability", "Entropy"].map((text, column) => ({
    x: right + (column + 1) * columnWidth - 4,
    text,
    align: "right",
  }));
  return createSpec(width, getY(solutions.length - 0.5), [
    createLayer("rect", bands, { x: 0, width, height: step, cornerRadius: 6 }),
    createLayer("path", ribbons, { fillOpacity: 0.28 }),
    createLayer("rect", bars, { cornerRadius: 3 }),
    createLayer("text", labels, { align: "center" }),
    createLayer("text", statistics, { fontSize: 13 }),
    createLayer("text", [{ x: 6, text: "K", align: "left" }, ...headings], {
      y: 12,
      fill: theme.muted,
      fontSize: width < NARROW_WIDTH ? 10 : 11,
    }),
  ]);
}

function formatClusterSize(cluster) {
  return `${cluster.rows} · ${cluster.share}${content.sizeUnit === "weight" ? " by weight" : ""}`;
}
