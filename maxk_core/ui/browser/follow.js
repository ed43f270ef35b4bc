// Redraws charts while a slider moves, without waiting for Streamlit to run the page again.
// It asks ui/preview.py for the figures under the thumb and, at rest, for those on either side.

const REST_MS = 60; // doubled each time that a busy server refuses
const AHEAD_MS = 10000; // of fetching ahead, each time that the page comes to rest
const MOST_STEPS = 100; // from the thumb
const REFUSALS = 4; // before giving that up
const EXPIRY_MS = 2000; // after this long at rest, only what the page itself has sent is shown
const MOST_CHARACTERS = 20e6;
const OUTBOX_MS = 300; // the longest that Streamlit waits for a preview

const figures = new Map(); // chart and query -> figure, or null where the server offers none
const moved = new Map(); // setting -> the slider that the visitor has just moved
const outbox = []; // Streamlit's messages to the server that are waiting, oldest first
let characters = 0;
let likely = "sigma"; // the setting whose slider was last touched
let round = 0; // of fetching ahead; a new one ends the one before
let fetching, refused, held, expiry;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// A widget's key is its place and its setting, as in sidebar-sigma.
function sliderAround(element) {
  const input = element?.closest?.(".stSlider")?.querySelector("input[type=range]:enabled");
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
      const query = new URLSearchParams(chart.served.query);
      const changed = values.filter(([name]) => chart.served.uses.includes(name));
      for (const [name, value] of changed) query.set(name, value);
      const served = new URLSearchParams(chart.served.query);
      const isServed = changed.every(
        ([name]) => Number(query.get(name)) === Number(served.get(name)),
      );
      const key = `${chart.served.name}?${query}`;
      return { chart, query, key, figure: isServed ? chart.served.figure : figures.get(key) };
    });
}

const isMissing = ({ figure }) => figure === undefined;

function remember(key, figure) {
  characters += (figure?.length ?? 0) - (figures.get(key)?.length ?? 0);
  figures.set(key, figure);
  for (const [oldest, old] of figures) {
    if (characters <= MOST_CHARACTERS) break;
    figures.delete(oldest);
    characters -= old?.length ?? 0;
  }
}

// Resolves to false if the server is busy or cannot be reached. The page's own run then draws.
async function fetchFigures(wanted, ahead) {
  const names = wanted.map(({ chart }) => chart.served.name);
  const charts = Object.fromEntries(wanted.map(({ query }, i) => [names[i], String(query)]));
  try {
    const response = await fetch("preview", {
      method: "POST",
      body: JSON.stringify({ charts, ahead }),
    });
    // A restarted server knows no tickets, so these charts wait for the page's next run.
    if (response.status === 400) {
      for (const { chart } of wanted) chart.serve({ ...chart.served, query: null });
    }
    if (response.status !== 200) return false;
    const answer = await response.json();
    wanted.forEach(({ key }, i) => remember(key, answer[names[i]] ?? null));
    return true;
  } catch {
    return false;
  }
}

function sendOutbox() {
  for (const deliver of outbox.splice(0)) deliver();
}

// A run beside a preview would slow it, and the run's replies would keep the browser from drawing.
// To Streamlit this wait is only a slow network. A busy server is not waited for.
const { send } = WebSocket.prototype;
WebSocket.prototype.send = function (message) {
  if (outbox.push(() => send.call(this, message)) > 1) return;
  if (fetching && !refused) setTimeout(sendOutbox, OUTBOX_MS);
  else sendOutbox();
};

async function follow() {
  const now = views();
  for (const view of now) {
    if (!isMissing(view)) view.chart.show(view.figure ?? view.chart.served.figure);
  }
  const previewing = now.some(({ chart }) => chart.figure !== chart.served.figure);
  document.body.classList.toggle("previewing", previewing);
  fetchAhead();

  const wanted = now.filter(isMissing);
  if (fetching || !wanted.length) return;
  fetching = true;
  refused = !(await fetchFigures(wanted, false));
  fetching = false;
  setTimeout(() => fetching || sendOutbox());
  if (refused) return;
  // The thumb may have gone on, but a figure from on its way is nearer than the one on show.
  for (const { chart } of views().filter(isMissing)) {
    const figure = figures.get(wanted.find((view) => view.chart === chart)?.key);
    if (figure) chart.show(figure);
  }
  follow();
}

function* nearestFirst({ valueAsNumber: value, step, min, max }) {
  for (let steps = 1; steps <= Math.min((max - min) / step, MOST_STEPS); steps++) {
    const pair = [steps, -steps].map((offset) => Number((value + offset * step).toFixed(10)));
    yield* pair.filter((one) => one >= min && one <= max);
  }
}

async function fetchAhead() {
  const mine = ++round;
  await sleep(REST_MS);
  const sliders = [...document.querySelectorAll(".stSlider")].map(sliderAround);
  const slider = sliders.findLast((one) => one?.name === likely);
  if (mine !== round || !slider || navigator.connection?.saveData) return;
  if (!views().some(({ chart }) => chart.served.uses.includes(likely))) return;
  const until = performance.now() + AHEAD_MS;
  let refusals = 0;
  for (const value of nearestFirst(slider.input)) {
    for (;;) {
      if (mine !== round || fetching || document.hidden || performance.now() > until) return;
      const wanted = views([slider.name, value]).filter(isMissing);
      if (!wanted.length || (await fetchFigures(wanted, true))) break;
      if (++refusals === REFUSALS) return;
      await sleep(REST_MS * 2 ** refusals);
    }
  }
}

function forgetMoves() {
  if (!moved.size) return;
  moved.clear();
  if (document.body.classList.contains("previewing")) follow();
}

function expireSoon() {
  clearTimeout(expiry);
  if (!held) expiry = setTimeout(forgetMoves, EXPIRY_MS);
}

// A slider fires no event as it moves, but it writes its label whenever it is drawn. The server
// moves sliders too; the one that the visitor is moving has the focus.
new MutationObserver((changes) => {
  const slider = sliderAround(document.activeElement);
  const hasMoved = ({ target, oldValue }) =>
    target === slider?.input && oldValue !== target.ariaValueText;
  if (!changes.some(hasMoved)) return fetchAhead();
  moved.set((likely = slider.name), slider.input);
  expireSoon();
  follow();
}).observe(document.body, {
  subtree: true,
  attributeFilter: ["aria-valuetext"],
  attributeOldValue: true,
});

function trackHold({ type, target }) {
  held = type === "pointerdown" && Boolean(sliderAround(target));
  expireSoon();
}

function expect({ target }) {
  const name = sliderAround(target)?.name;
  if (!name || name === likely || held) return;
  likely = name;
  fetchAhead();
}

for (const type of ["down", "up", "cancel"]) addEventListener(`pointer${type}`, trackHold, true);
for (const type of ["pointerover", "focusin"]) addEventListener(type, expect);
addEventListener("popstate", forgetMoves);
addEventListener("plotserved", follow);

export default function () {}
