// The view lives in the address, after the #, so that a link, a reload and Back all restore it.
const VIEW_FIELDS = ["filter", "verdict", "sort", "row", "along"];
let lastGesture = null;

function viewInAddress() {
  lastGesture = null;
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(VIEW_FIELDS.map((field) => [field, given.get(field) ?? ""]));
}

// A gesture that goes on, such as typing, makes one entry in the browser's history.
function remember(view, gesture) {
  const hash = `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
  if (hash === (location.hash || "#")) return;
  try {
    history[gesture && gesture === lastGesture ? "replaceState" : "pushState"](null, "", hash);
  } catch {
    // A sandboxed frame refuses, and Safari does after many calls. The page works without it.
  }
  lastGesture = gesture;
}
