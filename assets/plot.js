// A Plotly chart that is redrawn in place. Streamlit calls the default export with each new figure.
// follow.js reads `box.served` and `box.figure`, and calls `box.show`.

const RESIZE_MS = 80;
const HANDOVER_MS = 100;
const CORNERS = "M0 0h4v1H1v3H0zM6 0h4v4H9V1H6zM0 6h1v3h3v1H0zM9 6h1v4H6V9h3z";

// A chart that fills in is mounted anew for each figure, so a mount hands its box on to the next.
const spare = new Map();
let library;
let queue = Promise.resolve();

// A task for each chart lets input through between them. Where the browser can, drawing goes
// ahead of Streamlit's own updates, except that a thumb under the pointer must keep moving.
function inTurn(task) {
  const priority = document.querySelector("[data-dragging]") ? "user-visible" : "user-blocking";
  const turn = () => globalThis.scheduler?.postTask(task, { priority }) ?? setTimeout(task);
  queue = queue.then(turn).catch(reportError);
}

// The address is relative to the page, so that it also works under a base path or behind a proxy.
function loadPlotly(src) {
  return (library ??= new Promise((onload, reject) => {
    const onerror = () => {
      library = undefined;
      reject(new Error("The chart library did not load. Reload the page."));
    };
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  }));
}

function toolbar(box, filename) {
  const fullscreen = {
    name: "Full screen",
    icon: { width: 10, height: 10, path: CORNERS },
    click: () => (document.fullscreenElement ? document.exitFullscreen() : box.requestFullscreen()),
  };
  return {
    displaylogo: false,
    showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
    modeBarButtonsToAdd: document.fullscreenEnabled ? [fullscreen] : [],
    toImageButtonOptions: { filename, scale: 3 },
  };
}

function boxIn(parent, name) {
  const own = parent.querySelector(".plot");
  if (own) return own;
  const handed = spare.get(name);
  spare.delete(name);
  return handed ? parent.appendChild(handed) : createBox(parent, name);
}

function createBox(parent, name) {
  const box = Object.assign(document.createElement("div"), { className: "plot", role: "figure" });
  const plot = box.appendChild(document.createElement("div"));
  box.dataset.testid = "stPlotlyChart"; // as on Streamlit's own charts, for scripts that drive a page
  parent.append(box);

  const config = toolbar(box, name);
  let drawn, timer;
  let size = { width: box.clientWidth, height: box.clientHeight };

  async function draw() {
    if (box.isConnected && box.figure !== drawn && size.width > 0) {
      const figure = JSON.parse((drawn = box.figure));
      const isFirst = !plot.on;
      const done = Plotly.react(plot, { ...figure, layout: { ...figure.layout, ...size }, config });
      if (isFirst) plot.on("plotly_click", ({ points }) => box.onpoint(points[0]));
      await done;
    }
    box.ariaBusy = box.figure !== drawn;
  }

  box.show = (figure) => {
    if (figure === box.figure) return;
    [box.figure, box.ariaBusy] = [figure, true];
    inTurn(draw);
  };

  const resized = new ResizeObserver(([{ contentRect }]) => {
    const [width, height] = [contentRect.width, contentRect.height].map(Math.round);
    if (!width || (width === size.width && height === size.height)) return;
    size = { width, height };
    clearTimeout(timer);
    timer = setTimeout(() => (drawn ? Plotly.relayout(plot, size) : draw()), RESIZE_MS);
  });
  resized.observe(box);

  box.resize = (height) => {
    box.style.height = `${height}px`;
    if (document.fullscreenElement !== box && height !== size.height) size = { ...size, height };
  };
  box.release = () => {
    spare.set(name, box);
    setTimeout(() => {
      if (box.isConnected) return;
      if (spare.get(name) === box) spare.delete(name);
      resized.disconnect();
      clearTimeout(timer);
      Plotly.purge(plot);
    }, HANDOVER_MS);
  };
  return box;
}

export default async function ({ data, parentElement, setTriggerValue }) {
  await loadPlotly(data.library);
  if (!data.figure || !parentElement.isConnected) return;
  const box = boxIn(parentElement, data.name);
  box.served = data;
  box.ariaLabel = data.description;
  box.onpoint = ({ x, customdata }) =>
    data.clickable && setTriggerValue("point", { x, customdata });
  box.resize(data.height);
  box.show(data.figure);
  dispatchEvent(new Event("plotserved"));
  return box.release;
}
