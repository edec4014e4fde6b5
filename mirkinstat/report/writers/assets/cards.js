// A card per cluster, with its name, description and rule.

const MAX_CARD_COLUMNS = 4;

function createCard(cluster, index) {
  const alert = createElement("p", { role: "alert", class: "warning" });
  const input = createElement("input", {
    type: "text",
    value: state.names[cluster.identity],
    placeholder: `Cluster ${index + 1}`,
    maxlength: 80,
    autocomplete: "off",
    "aria-label": `Name of cluster ${index + 1}`,
    input() {
      const isAccepted = setClusterName(cluster.identity, input.value.toWellFormed().trim());
      if (!isAccepted) setClusterName(cluster.identity, "");
      alert.textContent = isAccepted
        ? ""
        : "Another cluster has this name, here or in another solution.";
      input.setAttribute("aria-invalid", !isAccepted);
      updateState(
        {},
        Object.keys(VIEWS).filter((name) => name !== "cards"),
      );
    },
  });
  const { description, rule, isUnstable } = cluster;
  const stability = `stability ${formatFixed(cluster.stability, 2)}${isUnstable ? " (not stable)" : ""}`;
  const accuracy = `Fits ${cluster.recall} of the members; ${cluster.precision} of the rows that fit are members.`;
  return createElement(
    "div",
    { class: "card", style: `--colour:${getColour(cluster)}` },
    createElement("label", {}, createMarker(cluster), input),
    alert,
    createElement(
      "p",
      { class: "note" },
      `No. ${index + 1} · ${formatClusterSize(cluster)} · `,
      createElement("span", { class: `stability${isUnstable ? " warning" : ""}` }, stability),
    ),
    createElement(
      "p",
      {},
      description.replace(/^(?=(high|low|all|slightly|near|early|late|short|long) )./, (letter) =>
        letter.toUpperCase(),
      ),
    ),
    cluster.details.map((detail) => createElement("p", { class: "note" }, detail)),
    rule &&
      createElement(
        "p",
        { class: "rule" },
        createElement("b", {}, "Rule: "),
        rule,
        createElement("small", {}, accuracy),
      ),
  );
}

function renderCards() {
  const rowCount = Math.ceil(state.k / MAX_CARD_COLUMNS);
  getElement("cards").style.setProperty("--columns", Math.ceil(state.k / rowCount));
  getElement("cards").replaceChildren(...getSolution().clusters.map(createCard));
}
