// The arrow keys turn the page, but a slider keeps them while it has focus.
addEventListener("keydown", (event) => {
  const rel = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
  const isModified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (rel && !isModified && !form.contains(event.target)) {
    document.querySelector(`a[rel="${rel}"]`)?.click();
  }
});
