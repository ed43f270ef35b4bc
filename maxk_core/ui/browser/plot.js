// A Plotly chart that is redrawn in place. Streamlit calls the default export with each new figure.
// plot.py says what `data` holds, and puts drawing/narrow.js before this script. A `.plot`
// element's `chart` is what follow.js works with.
/* global CONFIG, MODEBAR, fitted, liftToolbar, makeRoom */

const RESIZE_MS = 80;
const CORNERS = "M0 0h4v1H1v3H0zM6 0h4v4H9V1H6zM0 6h1v3h3v1H0zM9 6h1v4H6V9h3z";

const newest = new Map(); // chart name -> the last `data` that the server sent for it
let library;
let queue = Promise.resolve();

// Resolves to whether it loaded. The address is relative, so that it works under any base path.
function loadPlotly(src) {
  return (library ??= new Promise((resolve) => {
    const onload = () => resolve(true);
    const onerror = () => resolve((library = undefined));
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  }));
}

// A task for each chart lets input through between them. Where the browser can, drawing goes
// ahead of Streamlit's own updates, except that a thumb under the pointer must keep moving.
function inTurn(task) {
  const priority = document.querySelector("[data-dragging]") ? "user-visible" : "user-blocking";
  const turn = () => globalThis.scheduler?.postTask(task, { priority }) ?? setTimeout(task);
  queue = queue.then(turn).catch(reportError);
}

class Chart {
  served; // what the page's last run sent
  figure; // the JSON that should be on show: the served figure, or a preview
  onPoint;
  #box;
  #plot;
  #config;
  #size;
  #resized;
  #timer;
  #drawn;

  constructor(parent, filename) {
    const box = (this.#box = document.createElement("div"));
    Object.assign(box, { className: "plot", role: "figure", chart: this });
    box.dataset.testid = "stPlotlyChart"; // as on Streamlit's own, for scripts that drive a page
    makeRoom(box);
    parent.replaceChildren(box);
    this.#size = { width: box.clientWidth };
    this.#resized = new ResizeObserver(([{ contentRect }]) => this.#fit(contentRect));
    this.#resized.observe(box);

    // Plotly's own reset would go back to the axes of the first figure that it drew here.
    const reset = { name: "Reset axes", icon: Plotly.Icons.home, click: () => this.#redraw() };
    const fullScreen = {
      name: "Full screen",
      icon: { width: 10, height: 10, path: CORNERS },
      click: () =>
        document.fullscreenElement ? document.exitFullscreen() : box.requestFullscreen(),
    };
    this.#config = {
      ...CONFIG,
      doubleClick: false,
      modeBarButtonsToRemove: [...CONFIG.modeBarButtonsToRemove, "resetScale2d"],
      modeBarButtonsToAdd: document.fullscreenEnabled ? [reset, fullScreen] : [reset],
      toImageButtonOptions: { filename, scale: 3 },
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
    this.#resized.disconnect();
    clearTimeout(this.#timer);
    if (this.#plot) Plotly.purge(this.#plot);
  }

  #redraw() {
    this.#drawn = undefined;
    this.#box.ariaBusy = true;
    inTurn(() => this.#draw());
  }

  async #draw() {
    if (!this.#box.isConnected || !this.#size.width || this.#drawn === this.figure) return;
    const figure = fitted(JSON.parse((this.#drawn = this.figure)), this.#size.width);
    this.#box.style.height = `${figure.layout.height}px`;
    // An animation that is under way would paint over its successor, so that starts afresh.
    const isFresh = !this.#plot || figure.frames;
    if (isFresh) {
      if (this.#plot) Plotly.purge(this.#plot);
      this.#box.replaceChildren((this.#plot = document.createElement("div")));
    }
    const layout = { ...figure.layout, ...this.#size, modebar: MODEBAR };
    const done = Plotly.react(this.#plot, { ...figure, layout, config: this.#config });
    if (isFresh) {
      this.#plot.on("plotly_click", ({ points }) => this.onPoint(points[0]));
      this.#plot.on("plotly_doubleclick", () => this.#redraw());
    }
    await done;
    liftToolbar(this.#plot);
    this.#box.ariaBusy = this.#drawn !== this.figure;
  }

  // The figure sets the height, except on the full screen.
  #fit({ width, height }) {
    const size = { width: Math.round(width) };
    if (document.fullscreenElement === this.#box) size.height = Math.round(height);
    if (!width || (size.width === this.#size.width && size.height === this.#size.height)) return;
    this.#size = size;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#redraw(), RESIZE_MS);
  }
}

// Calls that wait for this script arrive in any order, and a change of theme repeats old ones.
function keepIfNewest(data) {
  const known = newest.get(data.name);
  if (known?.server !== data.server || known.number < data.number) newest.set(data.name, data);
}

export default async function ({ data, parentElement, setTriggerValue }) {
  if (data.figure) keepIfNewest(data);
  const loaded = await loadPlotly(data.library);
  if (!data.figure || !parentElement.isConnected) return;
  if (data.relayed) {
    const charts = [...document.querySelectorAll(".plot")].map((box) => box.chart);
    return charts.find(({ served }) => served.name === data.name)?.serve(newest.get(data.name));
  }
  if (!loaded) {
    parentElement.textContent = "This chart could not be downloaded. Reload the page to try again.";
    return;
  }
  const chart = parentElement.querySelector(".plot")?.chart ?? new Chart(parentElement, data.name);
  chart.onPoint = ({ x, customdata }) =>
    chart.served.clickable && setTriggerValue("point", { x, customdata });
  chart.serve(newest.get(data.name));
  // Streamlit also cleans up after a call that another has overtaken, while the chart lives on.
  return () => parentElement.isConnected || chart.release();
}
