// Helpers for Vega specifications. Users' text is only ever data, and never part of an expression.

const FONT = 'system-ui, "Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif';
const FONT_SIZE = 12;
const NARROW_WIDTH = 480;
const NEUTRAL_COLOUR = "#aab3bd";
const textContext = document.createElement("canvas").getContext("2d");
textContext.font = `${FONT_SIZE}px ${FONT}`;
const measureText = (text) => textContext.measureText(text).width;

/** Return a layer of marks of `type`. Each key of `items` is a Vega property, in pixels. */
function createLayer(type, items, constants = {}) {
  const fields = [...new Set(items.flatMap(Object.keys))].map((key) => [key, { field: key }]);
  const values = Object.entries(constants).map(([key, value]) => [key, { value }]);
  return { type, items, encoding: Object.fromEntries([...fields, ...values]) };
}

function createSpec(width, height, layers, options = {}) {
  return {
    width,
    height,
    autosize: "none",
    background: "#fff",
    config: {
      aria: false,
      text: { font: FONT, fontSize: FONT_SIZE, fill: theme.text, baseline: "middle" },
      rule: { stroke: theme.grid },
    },
    data: layers.map((layer, index) => ({ name: `layer${index}`, values: layer.items })),
    marks: layers.map((layer, index) => ({
      type: layer.type,
      from: { data: `layer${index}` },
      interactive: "tooltip" in layer.encoding,
      encode: { enter: layer.encoding },
    })),
    ...options,
  };
}

/** Draw `spec` in `element`, and return its Vega view. */
async function embedChart(element, spec, renderer = "svg") {
  const tooltip = (handler, event, item, text) => showTooltip(event, text);
  const options = {
    mode: "vega",
    renderer,
    tooltip,
    actions: false,
    defaultStyle: false,
    hover: false,
  };
  return (await vegaEmbed(element, spec, options)).view;
}

/** Return black or white, whichever has more contrast with the `background` colour. */
function getLabelColour(background) {
  const [red, green, blue] = background
    .match(/\w\w/g)
    .map((hex) => (parseInt(hex, 16) / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.18 ? "#fff" : "#000";
}

/** Return the first of `texts` that fits in `width` pixels, or "". */
function selectFittingText(texts, width) {
  return texts.find((text) => measureText(text) + 4 <= width) ?? "";
}

function createBarLabel(bar, texts) {
  return {
    x: bar.x + bar.width / 2,
    y: bar.y + bar.height / 2 + 0.5,
    text: selectFittingText(texts, bar.width),
    fill: getLabelColour(bar.fill),
  };
}
