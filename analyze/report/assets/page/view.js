// What the reader has chosen lives in the URL's fragment, such as #pe=2&q=barrier, so that reload,
// Back and links work.

/** The control that made the last entry of the history, if its next change should replace that. */
let lastControl = "";

/** @param {string} name */
function viewValue(name) {
  return new URLSearchParams(location.hash.slice(1)).get(name);
}

/**
 * An empty value removes its name. A run of changes from one CONTROL, such as the letters of a
 * search, is one step for Back. "none" makes no step at all.
 * @param {Record<string, string | number>} changes
 * @param {string} control
 */
function changeView(changes, control = "") {
  const view = new URLSearchParams(location.hash.slice(1));
  const before = String(view);
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") view.delete(name);
    else view.set(name, String(value));
  }
  if (String(view) === before) return;
  const isStep = control !== "none" && (!control || control !== lastControl);
  history[isStep ? "pushState" : "replaceState"](null, "", `#${view}`);
  if (control !== "none") lastControl = control;
}

/** @param {() => void} show called now, and whenever the browser goes to another view */
function followView(show) {
  addEventListener("popstate", () => {
    lastControl = "";
    show();
  });
  show();
}
