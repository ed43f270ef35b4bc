// Shows the view that the sliders point at. views.py says what a view holds, parts.html where it
// goes, and drawing/narrow.js comes before this script.
/* global CONFIG, MODEBAR, fitted, liftToolbar, makeRoom */

const CLEAR = "rgba(0,0,0,0)";
const USUAL_TYPE_PIXELS = 17;

const [chart, problem, form] = ["chart", "problem", "sliders"].map((id) => document.getElementById(id));
const sliders = [...form.elements].filter((element) => element.dataset.texts);
const stage = chart.appendChild(document.createElement("div"));
const plot = stage.appendChild(document.createElement("div"));
makeRoom(stage);

function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Labels each slider with its value, and returns the index of their view.
function readSliders() {
  return sliders.reduce((index, slider) => {
    const texts = JSON.parse(slider.dataset.texts);
    if (slider.type === "range") {
      slider.ariaValueText = slider.nextElementSibling.value = texts[slider.value];
    }
    return index * texts.length + Number(slider.value);
  }, 0);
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
  await Plotly.react(plot, { ...figure, layout: inked(figure.layout), config: CONFIG });
  chart.style.height = `${Math.ceil(zoom * stage.offsetHeight)}px`;
  liftToolbar(plot);
  reachButtonsByKeyboard();
}

async function show(view) {
  const refusal = globalThis.Plotly ? view.problem : "plotly.js could not be loaded. Are you offline?";
  problem.textContent = refusal ?? "";
  stage.style.visibility = refusal ? "hidden" : "";
  for (const element of document.querySelectorAll("[data-says]")) {
    element.style.visibility = view.words ? "" : "hidden";
    if (view.words) element.innerHTML = view.words[element.dataset.says]; // escaped when packed
  }
  if (!refusal && chart.clientWidth) await draw(view.figure);
}

const views = unpacked(document.getElementById("views").textContent);
let isDrawing, isStale, width;

// Draws one view at a time, and skips those that a moving slider has already left.
async function update() {
  readSliders();
  isStale = chart.ariaBusy = true;
  if (isDrawing) return;
  isDrawing = true;
  while (isStale) {
    const all = await views;
    await new Promise(requestAnimationFrame);
    isStale = false;
    await show(all[readSliders()]).catch(reportError);
  }
  isDrawing = chart.ariaBusy = false;
}

form.addEventListener("input", update);
addEventListener("pageshow", update); // Back restores the sliders without an input event
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", update);
new ResizeObserver(() => width === (width = chart.clientWidth) || update()).observe(chart);
