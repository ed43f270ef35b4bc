// Redraws charts while a slider moves, without waiting for Streamlit to run the page again.
// It asks preview.py for the figures under the thumb and, at rest, for two steps on either side.

const AHEAD = [1, -1, 2, -2];
const REST_MS = 150; // before fetching ahead
const EXPIRY_MS = 2000; // after this long at rest, only what the page itself has sent is shown
const RECEDE_MS = 400; // before the words beside a preview recede
const MOST_FIGURES = 100;

const figures = new Map(); // chart and query -> figure, or null where the server offers none
const moved = new Map(); // setting -> the slider that the visitor has just moved
let fetching, resting, expiry, receding;

// The slider that has the focus. A widget's key is its place and its setting, as in sidebar-sigma.
function focusedSlider() {
  const input = document.activeElement?.closest(".stSlider")?.querySelector("input:enabled");
  const name = input?.closest(".stElementContainer").className.match(/st-key-\w+-(\w+)/)?.[1];
  return name && { input, name };
}

// Each following chart as the sliders now stand, with any further [setting, value] changes.
function views(...changes) {
  const moves = [...moved].filter(([, input]) => input.isConnected);
  const values = [...moves.map(([name, input]) => [name, Number(input.ariaValueText)]), ...changes];
  const charts = [...document.querySelectorAll(".plot")].map((element) => element.chart);
  return charts
    .filter(({ served }) => served.query)
    .map((chart) => {
      const { name, uses, figure } = chart.served;
      const query = new URLSearchParams(chart.served.query);
      const changed = [...new Map(values)].filter(
        ([setting, value]) => uses.includes(setting) && value !== Number(query.get(setting)),
      );
      for (const [setting, value] of changed) query.set(setting, value);
      const key = `${name}?${query}`;
      return { chart, name, query, key, figure: changed.length ? figures.get(key) : figure };
    });
}

const isMissing = ({ figure }) => figure === undefined;

// Resolves to false if the server is busy or cannot be reached. The page's own run then draws.
async function fetchFigures(wanted, ahead) {
  const charts = Object.fromEntries(wanted.map(({ name, query }) => [name, String(query)]));
  try {
    const body = JSON.stringify({ charts, ahead });
    const response = await fetch("preview", { method: "POST", body });
    if (response.status !== 200) return false;
    const answer = await response.json();
    for (const { name, key } of wanted) figures.set(key, answer[name]);
    for (const old of [...figures.keys()].slice(0, -MOST_FIGURES)) figures.delete(old);
    return true;
  } catch {
    return false;
  }
}

async function fetchAhead(turn) {
  const slider = focusedSlider();
  if (!slider || navigator.connection?.saveData) return;
  const { valueAsNumber, step, min, max } = slider.input;
  for (const steps of AHEAD) {
    const value = Number((valueAsNumber + steps * step).toFixed(10));
    const wanted = views([slider.name, value]).filter(isMissing);
    if (value < min || value > max || !wanted.length) continue;
    if (turn !== resting || !(await fetchFigures(wanted, true))) return;
  }
}

// Restyling the page would hold up the drawing, and the page's own run often comes in time.
function setPreviewing(isOn) {
  const { classList } = document.body;
  if (isOn) return (receding ??= setTimeout(() => classList.add("previewing"), RECEDE_MS));
  receding = clearTimeout(receding);
  classList.remove("previewing");
}

async function follow() {
  const now = views();
  for (const view of now) {
    if (!isMissing(view)) view.chart.show(view.figure ?? view.chart.served.figure);
  }
  setPreviewing(now.some(({ chart }) => chart.figure !== chart.served.figure));
  clearTimeout(resting);
  resting = setTimeout(() => fetchAhead(resting), REST_MS);

  const wanted = now.filter(isMissing);
  if (fetching || !wanted.length) return;
  fetching = true;
  const isAnswered = await fetchFigures(wanted, false);
  fetching = false;
  if (!isAnswered) return;
  // The thumb may have gone on, but a figure from on its way is nearer than the one on show.
  for (const { chart } of views().filter(isMissing)) {
    const figure = figures.get(wanted.find((view) => view.chart === chart)?.key);
    if (figure) chart.show(figure);
  }
  follow();
}

function forgetMoves() {
  moved.clear();
  if (receding) follow();
}

function expireSoon() {
  clearTimeout(expiry);
  const expire = () => (document.querySelector("[data-dragging]") ? expireSoon() : forgetMoves());
  expiry = setTimeout(expire, EXPIRY_MS);
}

// A slider fires no event as it moves, but it writes its label whenever it is drawn. The server
// moves sliders too; the one that the visitor is moving has the focus.
new MutationObserver((changes) => {
  const slider = focusedSlider();
  const hasMoved = ({ target, oldValue }) =>
    target === slider?.input && oldValue !== target.ariaValueText;
  if (!changes.some(hasMoved)) return;
  moved.set(slider.name, slider.input);
  expireSoon();
  follow();
}).observe(document.body, {
  subtree: true,
  attributeFilter: ["aria-valuetext"],
  attributeOldValue: true,
});

addEventListener("pointerup", expireSoon, true);
addEventListener("popstate", forgetMoves);
addEventListener("plotserved", follow);

export default function () {}
