// The page's data and the reader's choices. All scripts are concatenated into one module.

const root = document.documentElement;
const pristineRoot = root.cloneNode(true);

async function decodeContent() {
  const binary = atob(document.getElementById("content").textContent);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const content = await decodeContent();
const { theme, solutions } = content;
const PAGE_SIZE = 15; // features per table, until the reader asks for more

const state = {
  k: content.k,
  names: Object.fromEntries(
    solutions
      .find((solution) => solution.k === content.k)
      .clusters.map((cluster, index) => [cluster.identity, content.names[index]]),
  ),
  plane: "discriminant",
  showArrows: true,
  highlightedIndex: null,
  featureId: null,
  query: "",
  sort: { key: "effect", isDescending: true },
  profileLimit: PAGE_SIZE,
  contributionLimit: PAGE_SIZE,
  pair: [0, 1],
  language: "python",
  ...JSON.parse(root.dataset.savedState ?? "{}"),
};

function getSolution() {
  return solutions.find((solution) => solution.k === state.k);
}

function getClusterName(index, solution = getSolution(), names = state.names) {
  return names[solution.clusters[index].identity] || `Cluster ${index + 1}`;
}

function listClusterNames(solution = getSolution(), names = state.names) {
  return solution.clusters.map((_, index) => getClusterName(index, solution, names));
}

function getSelectedFeature() {
  const { features } = getSolution();
  return (
    features.find((feature) => feature.id === state.featureId) ??
    features.find((feature) => feature.contributions) ??
    features[0]
  );
}

/** Store `name` for `identity`. Return false if two clusters of a solution would then share it. */
function setClusterName(identity, name) {
  const names = { ...state.names, [identity]: name };
  const isUnique = solutions.every((solution) => {
    const index = solution.clusters.findIndex((cluster) => cluster.identity === identity);
    const texts = listClusterNames(solution, names);
    return texts.filter((text) => text === texts[index]).length <= 1;
  });
  if (isUnique) state.names = names;
  return isUnique;
}
