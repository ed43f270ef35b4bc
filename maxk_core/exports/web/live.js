// Shows the view that the sliders point at. views.py says what a view holds, parts.html where it
// goes, and drawing/narrow.js comes before this script.
/* global CONFIG, MODEBAR, drawInPlace, fitted, liftToolbar, makeRoom */

const CLEAR = "rgba(0,0,0,0)";
const USUAL_TYPE_PIXELS = 17;

const chart = document.getElementById("chart");
const problem = document.getElementById("problem");
const form = document.getElementById("sliders");
const sliders = [...form.elements].filter((element) => element.dataset.texts);
const stage = chart.appendChild(document.createElement("div"));
const plot = stage.appendChild(document.createElement("div"));
makeRoom(stage);

function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(unzipped).json();
}

function stopTexts(slider) {
  return JSON.parse(slider.dataset.texts);
}

function labelSliders() {
  for (const slider of sliders) {
    if (slider.type !== "range") continue; // a menu shows its own value
    const text = stopTexts(slider)[slider.value];
    slider.nextElementSibling.value = text;
    slider.ariaValueText = text;
  }
}

// Where the sliders' view is in the list of views, in which the last slider moves fastest.
function viewIndex() {
  let index = 0;
  for (const slider of sliders) {
    index = index * stopTexts(slider).length + Number(slider.value);
  }
  return index;
}

// A figure with no paper of its own takes the page's ink.
function inked(layout) {
  const ink = layout.paper_bgcolor === CLEAR ? { color: getComputedStyle(chart).color } : {};
  return { ...layout, font: { ...ink, ...layout.font }, modebar: MODEBAR };
}

// Plotly's own buttons, such as Play, take only clicks.
function reachButtonsByKeyboard() {
  for (const button of plot.querySelectorAll(".updatemenu-button")) {
    Object.assign(button, { tabIndex: 0, role: "button" });
    button.onkeydown = (event) => {
      if (!["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      button.dispatchEvent(new MouseEvent("click"));
    };
  }
}

// Where the page's type is large, as on a projector, the whole chart grows with it.
async function draw(given) {
  const style = getComputedStyle(chart);
  const zoom = Math.max(parseFloat(style.fontSize) / USUAL_TYPE_PIXELS, 1);
  const figure = fitted(structuredClone(given), Math.floor(chart.clientWidth / zoom));
  figure.layout.height = Math.max(figure.layout.height, style.getPropertyValue("--least-height"));
  if (figure.frames) Plotly.purge(plot); // or an animation under way would paint over this
  Object.assign(stage.style, { width: `${figure.layout.width}px`, transform: `scale(${zoom})` });
  await drawInPlace(plot, { ...figure, layout: inked(figure.layout), config: CONFIG });
  chart.style.height = `${Math.ceil(zoom * stage.offsetHeight)}px`;
  liftToolbar(plot);
  reachButtonsByKeyboard();
}

async function show(view) {
  const refusal = globalThis.Plotly ? view.problem : "plotly.js could not be loaded. Are you offline?";
  problem.textContent = refusal ?? "";
  stage.style.visibility = refusal ? "hidden" : "";
  for (const element of document.querySelectorAll("[data-says]")) {
    element.style.visibility = view.texts ? "" : "hidden";
    if (view.texts) element.innerHTML = view.texts[element.dataset.says]; // escaped when packed
  }
  if (!refusal && chart.clientWidth) await draw(view.figure);
}

const views = unpacked(document.getElementById("views").textContent);
let isDrawing = false;
let isStale = false; // whether something has changed since the last drawing began
let lastWidth;

// Draws one view at a time, and skips those that a moving slider has already left.
async function update() {
  labelSliders();
  isStale = true;
  chart.ariaBusy = true;
  if (isDrawing) return;
  isDrawing = true;
  while (isStale) {
    const allViews = await views;
    await new Promise(requestAnimationFrame);
    isStale = false;
    labelSliders(); // the browser may have restored their values during the wait
    await show(allViews[viewIndex()]).catch(reportError);
  }
  isDrawing = false;
  chart.ariaBusy = false;
}

// Drawing sets the chart's height, which must not start another drawing.
function updateIfWidthChanged() {
  if (chart.clientWidth === lastWidth) return;
  lastWidth = chart.clientWidth;
  update();
}

form.addEventListener("input", update);
addEventListener("pageshow", update); // Back restores the sliders without an input event
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", update);
new ResizeObserver(updateIfWidthChanged).observe(chart);
