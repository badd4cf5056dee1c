// The shortlist: the clones that have been ticked. The browser keeps it for this file, where it is allowed to.
import { SITE } from "./chunks.js";
import { el } from "./dom.js";

const TICKS_KEY = `breedhouse shortlist ${SITE.name} ${location.pathname}`;
let ticked = new Set();

export function shortlist() {
  return [...ticked];
}

export function tick(clones, isTicked) {
  for (const clone of clones) {
    if (isTicked && clone !== null) ticked.add(clone);
    else ticked.delete(clone);
  }
  try {
    localStorage.setItem(TICKS_KEY, JSON.stringify(shortlist()));
  } catch {
    // Without storage the list lasts as long as the page is open.
  }
  showTicks(document);
  dispatchEvent(new Event("shortlistchange"));
}

export function tickBox(clone) {
  const onchange = ({ target }) => tick([clone], target.checked);
  const label = `Shortlist ${clone}`;
  return el("input", { type: "checkbox", "data-tick": clone, checked: ticked.has(clone), title: label, "aria-label": label, onchange });
}

export function showTicks(within) {
  for (const box of within.querySelectorAll("[data-tick]")) box.checked = ticked.has(box.dataset.tick);
  document.getElementById("n-ticked").textContent = ticked.size;
}

{
  function load() {
    try {
      ticked = new Set(JSON.parse(localStorage.getItem(TICKS_KEY)));
    } catch {
      // As above.
    }
    showTicks(document);
  }

  addEventListener("storage", load);
  load();
}
