// Applies the narrow form that a figure carries; see narrow.py. A plain script, to be inlined.
// It also holds what the dashboard's charts and exported ones have in common.
/* exported CONFIG, MODEBAR, drawInPlace, fitted, liftToolbar, makeRoom */
// deno-lint-ignore-file no-unused-vars -- the scripts that follow it use them

const TOOLBAR_PIXELS = 22;
const MODEBAR = { bgcolor: "rgba(0,0,0,0)", color: "#8A8F98", activecolor: "#2F8AD0" };
const CONFIG = {
  displaylogo: false,
  showSendToCloud: false,
  typesetMath: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
  toImageButtonOptions: { scale: 3 },
};

const isDict = (value) => value?.constructor === Object;
const isListOfDicts = (value) => Array.isArray(value) && isDict(value[0]);

function merged(base, changes) {
  if (isDict(base) && isDict(changes)) {
    const entries = Object.entries(changes).map(([key, value]) => [key, merged(base[key], value)]);
    return { ...base, ...Object.fromEntries(entries) };
  }
  if (!isListOfDicts(base) || !isListOfDicts(changes)) return changes;
  const length = Math.max(base.length, changes.length);
  return Array.from({ length }, (_, i) => merged(base[i] ?? {}, changes[i] ?? {}));
}

function fitted(figure, width) {
  const { below, ...changes } = figure.layout.meta?.narrow ?? {};
  const laidOut = width < below ? merged(figure, changes) : figure;
  return merged(laidOut, { layout: { width } });
}

// Whether a legend that belongs above the plot reaches down into it.
function isLegendAdrift(plot) {
  const { legend, _size: margins } = plot._fullLayout;
  const box = plot.querySelector(".legend .bg")?.getBoundingClientRect();
  const isAbove = legend?.y >= 1 && legend.yanchor === "bottom";
  return isAbove && box?.bottom > plot.getBoundingClientRect().top + margins.t + 1;
}

// When a legend loses rows, Plotly moves the plot up but leaves the legend lying over it. Drawing
// once more puts it right.
async function drawInPlace(plot, figure) {
  await Plotly.react(plot, figure);
  if (isLegendAdrift(plot)) await Plotly.redraw(plot);
}

// Readies the element that holds a chart. The toolbar gets a strip above it, so that it covers
// nothing. Plotly never hears of a touch, so a swipe scrolls the page and a tap comes as a click.
function makeRoom(box) {
  box.style.paddingTop = `${TOOLBAR_PIXELS}px`;
  box.addEventListener("touchstart", (event) => event.stopPropagation(), true);
}

function liftToolbar(plot) {
  plot.querySelector(".modebar-container").style.top = `${-TOOLBAR_PIXELS}px`;
}
