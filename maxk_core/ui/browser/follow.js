// Redraws charts while a slider moves, without waiting for Streamlit to run the page again.
// It asks preview.py for the figures under the thumb and, at rest, for two steps on either side.

const STEPS_AHEAD = [1, -1, 2, -2];
const REST_MS = 150; // before fetching ahead
const EXPIRY_MS = 2000; // after this long at rest, only what the page itself has sent is shown
const RECEDE_MS = 400; // before the words beside a preview recede
const MOST_FIGURES = 100;
const DECIMALS = 10; // of a slider's value: more would keep the rounding error of adding steps

const previews = new Map(); // chart and query -> figure, or null where the server offers none
const movedSliders = new Map(); // setting -> the slider that the visitor has just moved
let isFetching = false;
let restTimer;
let expiryTimer;
let recedeTimer; // set for as long as a preview is on show

// The slider that has the focus. A widget's key is its place and its setting, as in sidebar-sigma.
function focusedSlider() {
  const input = document.activeElement?.closest(".stSlider")?.querySelector("input:enabled");
  if (!input) return undefined;
  const key = input.closest(".stElementContainer").className.match(/st-key-\w+-(\w+)/);
  if (!key) return undefined;
  return { input, setting: key[1] };
}

// Setting -> value, for the sliders that the visitor has just moved.
function movedValues() {
  const values = new Map();
  for (const [setting, input] of movedSliders) {
    if (input.isConnected) values.set(setting, Number(input.ariaValueText));
  }
  return values;
}

// A chart with its settings changed to `values`. Its figure is undefined until it is fetched.
function viewOf(chart, values) {
  const { name, uses } = chart.served;
  const query = new URLSearchParams(chart.served.query);
  let isChanged = false;
  for (const [setting, value] of values) {
    if (uses.includes(setting) && value !== Number(query.get(setting))) {
      query.set(setting, value);
      isChanged = true;
    }
  }
  const key = `${name}?${query}`;
  const figure = isChanged ? previews.get(key) : chart.served.figure;
  return { chart, name, query, key, figure };
}

// A view of each chart that follows sliders.
function viewsAt(values) {
  const charts = [...document.querySelectorAll(".plot")].map((element) => element.chart);
  const following = charts.filter((chart) => chart.served.query);
  return following.map((chart) => viewOf(chart, values));
}

const isMissing = (view) => view.figure === undefined;

// Resolves to false if the server is busy or cannot be reached. The page's own run then draws.
async function fetchFigures(views, { ahead }) {
  const charts = Object.fromEntries(views.map(({ name, query }) => [name, String(query)]));
  try {
    const body = JSON.stringify({ charts, ahead });
    const response = await fetch("preview", { method: "POST", body });
    if (response.status !== 200) return false;
    const figures = await response.json();
    for (const { name, key } of views) previews.set(key, figures[name]);
    const oldestKeys = [...previews.keys()].slice(0, -MOST_FIGURES);
    for (const key of oldestKeys) previews.delete(key);
    return true;
  } catch {
    return false;
  }
}

// `startedBy` is the rest timer that made this call. A later move replaces it, which ends the loop.
async function fetchAhead(startedBy) {
  const slider = focusedSlider();
  if (!slider || navigator.connection?.saveData) return;
  const { valueAsNumber, step, min, max } = slider.input;
  for (const steps of STEPS_AHEAD) {
    const value = Number((valueAsNumber + steps * step).toFixed(DECIMALS));
    if (value < min || value > max) continue;
    const values = movedValues();
    values.set(slider.setting, value);
    const missing = viewsAt(values).filter(isMissing);
    if (missing.length === 0) continue;
    if (startedBy !== restTimer) return;
    const isAnswered = await fetchFigures(missing, { ahead: true });
    if (!isAnswered) return;
  }
}

// The words recede only after a delay: restyling the page would hold up the drawing, and the
// page's own run often comes in time.
function setPreviewing(isPreviewing) {
  const { classList } = document.body;
  if (isPreviewing) {
    recedeTimer ??= setTimeout(() => classList.add("previewing"), RECEDE_MS);
  } else {
    clearTimeout(recedeTimer);
    recedeTimer = undefined;
    classList.remove("previewing");
  }
}

async function follow() {
  const views = viewsAt(movedValues());
  for (const view of views) {
    if (!isMissing(view)) view.chart.show(view.figure ?? view.chart.served.figure);
  }
  setPreviewing(views.some(({ chart }) => chart.figure !== chart.served.figure));
  clearTimeout(restTimer);
  restTimer = setTimeout(() => fetchAhead(restTimer), REST_MS);

  const missing = views.filter(isMissing);
  if (isFetching || missing.length === 0) return;
  isFetching = true;
  const isAnswered = await fetchFigures(missing, { ahead: false });
  isFetching = false;
  if (!isAnswered) return;
  // The thumb may have gone on, but a figure from on its way is nearer than the one on show.
  for (const { chart } of viewsAt(movedValues()).filter(isMissing)) {
    const fetchedView = missing.find((view) => view.chart === chart);
    const figure = previews.get(fetchedView?.key);
    if (figure) chart.show(figure);
  }
  follow();
}

function forgetMoves() {
  movedSliders.clear();
  if (recedeTimer !== undefined) follow(); // which takes the previews off show
}

function expireSoon() {
  clearTimeout(expiryTimer);
  expiryTimer = setTimeout(() => {
    if (document.querySelector("[data-dragging]")) expireSoon();
    else forgetMoves();
  }, EXPIRY_MS);
}

// A slider fires no event as it moves, but it writes its label whenever it is drawn. The server
// moves sliders too; the one that the visitor is moving has the focus.
function onLabelsWritten(mutations) {
  const slider = focusedSlider();
  if (!slider) return;
  const hasMoved = mutations.some(
    ({ target, oldValue }) => target === slider.input && oldValue !== target.ariaValueText,
  );
  if (!hasMoved) return;
  movedSliders.set(slider.setting, slider.input);
  expireSoon();
  follow();
}

new MutationObserver(onLabelsWritten).observe(document.body, {
  subtree: true,
  attributeFilter: ["aria-valuetext"],
  attributeOldValue: true,
});

addEventListener("pointerup", expireSoon, true);
addEventListener("popstate", forgetMoves);
addEventListener("plotserved", follow);

// Streamlit calls a component's default export. This script has done its work by then.
export default function () {}
