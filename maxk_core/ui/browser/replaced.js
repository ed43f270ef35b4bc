// The server changes a control by drawing a new widget in its place (see widgets.py). If the
// visitor is using the old one, the new one takes over the focus, and any drag or unsent typing.

const CONTROL = '.stElementContainer[class*="st-key-"]';

let inUse; // { element, selector, typed }
let pointer; // the latest event of a pointer that is held on a slider

addEventListener("focusin", ({ target }) => {
  const name = target.closest?.(CONTROL)?.className.match(/st-key-\S+/)[0];
  const isNew = target !== inUse?.element;
  if (isNew) {
    inUse = name && target.matches("input, textarea") && { element: target, selector: `.${name}` };
  }
}, true);
// A widget that is being removed may lose the focus too, so this waits to see.
addEventListener("focusout", ({ target }) => {
  setTimeout(() => {
    if (inUse?.element === target && target.isConnected && document.activeElement !== target) {
      inUse = undefined;
    }
  });
}, true);
addEventListener("input", ({ target }) => {
  const isTextBox = target.closest?.(".stTextInput, .stTextArea");
  if (isTextBox && inUse?.element === target) inUse.typed = target.value;
}, true);
addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && inUse?.element === target) inUse.typed = undefined; // it has been sent
}, true);
addEventListener("popstate", () => inUse && (inUse.typed = undefined)); // Back is the later action
addEventListener("pointerdown", (event) => {
  pointer = event.target.closest?.(".stSlider") ? event : undefined;
}, true);
addEventListener("pointermove", (event) => (pointer &&= event), true);
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, () => (pointer = undefined), true);
}

function takeOver() {
  if (!inUse || inUse.element.isConnected) return;
  const { element: old, selector, typed } = inUse;
  const successor = document.querySelector(`${selector} ${old.localName}`);
  inUse = undefined;
  if (!successor) return;
  successor.focus({ preventScroll: true });
  if (typed !== undefined) {
    // React listens for the event, but only if the value was set past its own setter.
    Object.getOwnPropertyDescriptor(successor.constructor.prototype, "value").set.call(
      successor,
      typed,
    );
    successor.dispatchEvent(new Event("input", { bubbles: true }));
  } else if (pointer) {
    const { clientX, clientY, pointerId, pointerType } = pointer;
    const track = successor.closest("[data-orientation]");
    const press = { bubbles: true, button: 0, clientX, clientY, pointerId, pointerType };
    track?.dispatchEvent(new PointerEvent("pointerdown", press));
  }
}

new MutationObserver(takeOver).observe(document.body, { subtree: true, childList: true });

// Streamlit calls a component's default export. This script has done its work by then.
export default function () {}
