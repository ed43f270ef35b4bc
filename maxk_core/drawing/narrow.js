// Applies the narrow form that a figure carries; see narrow.py. A plain script, to be inlined.
/* exported showFitted */

const TOOLBAR_PIXELS = 22;

const isDict = (value) => value?.constructor === Object;

function merged(base, changes) {
  if (isDict(base) && isDict(changes)) {
    const entries = Object.entries(changes).map(([key, value]) => [key, merged(base[key], value)]);
    return { ...base, ...Object.fromEntries(entries) };
  }
  if (![base, changes].every((one) => Array.isArray(one) && isDict(one[0]))) return changes;
  const length = Math.max(base.length, changes.length);
  return Array.from({ length }, (_, i) => merged(base[i] ?? {}, changes[i] ?? {}));
}

function fitted(figure, width) {
  const { below, ...changes } = figure.layout.meta?.narrow ?? {};
  return merged(width < below ? merged(figure, changes) : figure, { layout: { width } });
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

// deno-lint-ignore no-unused-vars -- pages that inline this script call it
function showFitted(box, figure, config) {
  const plot = box.appendChild(document.createElement("div"));
  let width;
  makeRoom(box);
  new ResizeObserver(async () => {
    if (!box.clientWidth || width === box.clientWidth) return;
    width = box.clientWidth;
    await Plotly.newPlot(plot, { ...fitted(structuredClone(figure), width), config });
    liftToolbar(plot);
  }).observe(box);
}
