// A Plotly chart that is redrawn in place. Streamlit calls the default export with each new figure.
// plot.py says what `data` holds, and puts drawing/narrow.js before this script. A `.plot`
// element's `chart` is what follow.js works with.
/* global CONFIG, MODEBAR, drawInPlace, fitted, liftToolbar, makeRoom */

const RESIZE_MS = 80;
const IMAGE_SCALE = 3; // pixels of a downloaded image for each pixel on the screen
const FULL_SCREEN_ICON = "M0 0h4v1H1v3H0zM6 0h4v4H9V1H6zM0 6h1v3h3v1H0zM9 6h1v4H6V9h3z";

const newest = new Map(); // chart name -> the last `data` that the server sent for it
let plotlyLoaded; // the promise of the download that is under way or done
let drawingQueue = Promise.resolve();

// Resolves to whether Plotly loaded. The address is relative, so it works under any base path.
function loadPlotly(address) {
  plotlyLoaded ??= new Promise((resolve) => {
    const script = document.createElement("script");
    script.src = address;
    script.onload = () => resolve(true);
    script.onerror = () => {
      plotlyLoaded = undefined; // so that the next call tries again
      resolve(false);
    };
    document.head.append(script);
  });
  return plotlyLoaded;
}

// A task for each chart lets input through between them. Where the browser can, drawing goes
// ahead of Streamlit's own updates, except that a thumb under the pointer must keep moving.
function inTurn(task) {
  const priority = document.querySelector("[data-dragging]") ? "user-visible" : "user-blocking";
  const schedule = () => {
    if (globalThis.scheduler) return globalThis.scheduler.postTask(task, { priority });
    setTimeout(task);
  };
  drawingQueue = drawingQueue.then(schedule).catch(reportError);
}

function toggleFullScreen(element) {
  if (document.fullscreenElement) document.exitFullscreen();
  else element.requestFullscreen();
}

class Chart {
  served; // what the page's last run sent
  figure; // the JSON that should be on show: the served figure, or a preview
  onPoint;
  #box; // the `.plot` element, which lasts as long as the chart
  #plot; // Plotly's element, inside the box
  #config;
  #size;
  #resizeObserver;
  #resizeTimer;
  #drawnFigure; // the JSON that Plotly was last given

  constructor(parent, filename) {
    const box = document.createElement("div");
    this.#box = box;
    box.className = "plot";
    box.role = "figure";
    box.chart = this;
    box.dataset.testid = "stPlotlyChart"; // as on Streamlit's own, for scripts that drive a page
    makeRoom(box);
    parent.replaceChildren(box);
    this.#size = { width: box.clientWidth };
    this.#resizeObserver = new ResizeObserver(([{ contentRect }]) => this.#fit(contentRect));
    this.#resizeObserver.observe(box);

    // Plotly's own reset would go back to the axes of the first figure that it drew here.
    const reset = { name: "Reset axes", icon: Plotly.Icons.home, click: () => this.#redraw() };
    const fullScreen = {
      name: "Full screen",
      icon: { width: 10, height: 10, path: FULL_SCREEN_ICON },
      click: () => toggleFullScreen(box),
    };
    this.#config = {
      ...CONFIG,
      doubleClick: false,
      modeBarButtonsToRemove: [...CONFIG.modeBarButtonsToRemove, "resetScale2d"],
      modeBarButtonsToAdd: document.fullscreenEnabled ? [reset, fullScreen] : [reset],
      toImageButtonOptions: { filename, scale: IMAGE_SCALE },
    };
  }

  serve(data) {
    this.served = data;
    this.#box.ariaLabel = data.description;
    if (!this.#plot) this.#box.style.height = `${data.height}px`;
    this.show(data.figure);
    dispatchEvent(new Event("plotserved"));
  }

  show(figure) {
    if (figure === this.figure) return;
    this.figure = figure;
    this.#redraw();
  }

  release() {
    this.#resizeObserver.disconnect();
    clearTimeout(this.#resizeTimer);
    if (this.#plot) Plotly.purge(this.#plot);
  }

  #redraw() {
    this.#drawnFigure = undefined;
    this.#box.ariaBusy = true;
    inTurn(() => this.#draw());
  }

  async #draw() {
    const isVisible = this.#box.isConnected && this.#size.width > 0;
    if (!isVisible || this.#drawnFigure === this.figure) return;
    this.#drawnFigure = this.figure;
    const figure = fitted(JSON.parse(this.figure), this.#size.width);
    this.#box.style.height = `${figure.layout.height}px`;
    // An animation that is under way would paint over its successor, so a figure with frames
    // gets a new element.
    const isFresh = !this.#plot || figure.frames;
    if (isFresh) {
      if (this.#plot) Plotly.purge(this.#plot);
      this.#plot = document.createElement("div");
      this.#box.replaceChildren(this.#plot);
    }
    const layout = { ...figure.layout, ...this.#size, modebar: MODEBAR };
    const drawing = drawInPlace(this.#plot, { ...figure, layout, config: this.#config });
    if (isFresh) {
      this.#plot.on("plotly_click", ({ points }) => this.onPoint(points[0]));
      this.#plot.on("plotly_doubleclick", () => this.#redraw());
    }
    await drawing;
    liftToolbar(this.#plot);
    this.#box.ariaBusy = this.#drawnFigure !== this.figure;
  }

  // The figure sets the height, except on the full screen.
  #fit({ width, height }) {
    const size = { width: Math.round(width) };
    if (document.fullscreenElement === this.#box) size.height = Math.round(height);
    const isUnchanged = size.width === this.#size.width && size.height === this.#size.height;
    if (!width || isUnchanged) return;
    this.#size = size;
    clearTimeout(this.#resizeTimer);
    this.#resizeTimer = setTimeout(() => this.#redraw(), RESIZE_MS);
  }
}

// Calls that wait for this script arrive in any order, and a change of theme repeats old ones.
function keepIfNewest(data) {
  const known = newest.get(data.name);
  const isFirstFromServer = known?.server !== data.server;
  if (isFirstFromServer || known.number < data.number) newest.set(data.name, data);
}

export default async function ({ data, parentElement, setTriggerValue }) {
  if (data.figure) keepIfNewest(data);
  const isLoaded = await loadPlotly(data.library);
  if (!data.figure || !parentElement.isConnected) return;
  if (data.relayed) {
    const charts = [...document.querySelectorAll(".plot")].map((box) => box.chart);
    const addressee = charts.find(({ served }) => served.name === data.name);
    addressee?.serve(newest.get(data.name));
    return;
  }
  if (!isLoaded) {
    parentElement.textContent = "This chart could not be downloaded. Reload the page to try again.";
    return;
  }
  const chart = parentElement.querySelector(".plot")?.chart ?? new Chart(parentElement, data.name);
  chart.onPoint = ({ x, customdata }) => {
    if (chart.served.clickable) setTriggerValue("point", { x, customdata });
  };
  chart.serve(newest.get(data.name));
  // Streamlit also cleans up after a call that another has overtaken, while the chart lives on.
  return () => {
    if (!parentElement.isConnected) chart.release();
  };
}
