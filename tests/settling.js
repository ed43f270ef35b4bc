// Waits until a Streamlit page is at rest, which is when no run is awaited, every chart is drawn,
// and nothing is about to happen. Resolves to the conditions that were not met in time, if any.
async (patienceMs) => {
  const SHORT_TIMER_MS = 250; // debounces are shorter than this; expiries and animations are longer
  const FRAMES_AT_REST = 3;
  const POLL_MS = 100;
  // Field numbers in Streamlit's BackMsg and ForwardMsg, and a value of `script_finished`.
  const RERUN_SCRIPT = 11;
  const NEW_SESSION = 4;
  const SCRIPT_FINISHED = 6;
  const FINISHED_EARLY_FOR_RERUN = 2;

  // The top level of a protocol buffer, as field number -> its integer, or else its length.
  function fieldsOf(message) {
    const bytes = new Uint8Array(message);
    let position = 0;
    function readVarint() {
      let value = 0;
      for (let weight = 1; ; weight *= 128) {
        const byte = bytes[position++];
        value += (byte % 128) * weight;
        if (!(byte >= 128)) return value;
      }
    }
    const fields = new Map();
    while (position < bytes.length) {
      const tag = readVarint();
      const value = readVarint();
      fields.set(tag >> 3, value);
      const hasLength = tag % 8 === 2;
      if (hasLength) position += value;
    }
    return fields;
  }

  // The page's markup shows a run only once the server has begun it, so the socket is watched.
  function watchRuns(activity) {
    function onMessage({ data }) {
      const fields = fieldsOf(data);
      if (fields.has(NEW_SESSION)) activity.run = "begun";
      const status = fields.get(SCRIPT_FINISHED);
      const isFinished = status !== undefined && status !== FINISHED_EARLY_FOR_RERUN;
      if (isFinished && activity.run === "begun") activity.run = "finished";
    }
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (message) {
      if (fieldsOf(message).has(RERUN_SCRIPT)) activity.run = "requested";
      this.addEventListener("message", onMessage);
      send.call(this, message);
    };
  }

  function watchShortTimers({ timers }) {
    const { setTimeout, clearTimeout } = globalThis;
    globalThis.setTimeout = (callback, delay = 0, ...rest) => {
      const id = setTimeout(() => {
        timers.delete(id);
        callback(...rest);
      }, delay);
      if (delay <= SHORT_TIMER_MS) timers.add(id);
      return id;
    };
    globalThis.clearTimeout = (id) => {
      timers.delete(id);
      clearTimeout(id);
    };
  }

  // The names of the conditions of rest that do not hold.
  function unmetConditions({ run, timers }) {
    const has = (selector, parent = document) => parent.querySelector(selector) !== null;
    const charts = [...document.querySelectorAll('[class*="st-key-chart-"]')];
    const conditions = {
      runFinished: run === "finished" && has('[data-test-script-state="notRunning"]'),
      timersDone: timers.size === 0,
      fontsLoaded: document.fonts.status === "loaded",
      pageShown: has('[data-testid="stMain"] :is(h1, [role="alert"])'),
      elementsFresh: !has('[data-stale="true"], [data-testid="stSkeleton"]'),
      // A preview stays on show for as long as its slider is held.
      chartsCurrent: !has('.previewing:not(:has([data-dragging])), .plot[aria-busy="true"]'),
      chartsDrawn: charts.every((chart) => has(".main-svg .cartesianlayer .subplot", chart)),
    };
    return Object.keys(conditions).filter((name) => !conditions[name]);
  }

  // A background task runs only when the page has no other task waiting.
  const afterOtherTasks = (delay) =>
    scheduler.postTask(() => {}, { priority: "background", delay });

  // A document's first run may be under way already. Its markup covers that one.
  if (!globalThis.pageActivity) {
    globalThis.pageActivity = { run: "finished", timers: new Set() };
    watchRuns(globalThis.pageActivity);
    watchShortTimers(globalThis.pageActivity);
  }

  // One step may start another, through a frame's observers or a queued task. So the page must
  // stay at rest over several frames. Until then no frame is asked for, since each costs time.
  const deadline = performance.now() + patienceMs;
  let framesAtRest = 0;
  while (true) {
    const unmet = unmetConditions(globalThis.pageActivity);
    if (unmet.length > 0) {
      if (performance.now() > deadline) return unmet;
      framesAtRest = 0;
      await afterOtherTasks(POLL_MS);
    } else if (framesAtRest < FRAMES_AT_REST) {
      await new Promise(requestAnimationFrame);
      await afterOtherTasks(0);
      framesAtRest += 1;
    } else {
      return [];
    }
  }
};
