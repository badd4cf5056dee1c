// On paper a table has all its rows, in type that can be read, and the terms that it uses are listed at the end.
import { el } from "./dom.js";
import { LIVE_TABLES, MOST_PRINTED } from "./tables.js";
import { termList } from "./terms.js";

const SHEET_WIDTH = 1020; // CSS pixels across A4 or Letter in landscape, within the margins.
const ZOOM = 0.8; // As in `print.css`. It gives 8 pt type.
const NAMING_COLUMNS = 3;

/** Copies of a table that is too wide for the sheet. Each has the columns that name the rows, and as many others as fit. */
function inParts(table) {
  table.style.width = "min-content";
  const widths = [...table.rows[0].cells].map((cell) => cell.offsetWidth);
  table.style.width = "";
  const room = SHEET_WIDTH / ZOOM;
  const widthOf = (columns) => columns.reduce((sum, at) => sum + widths[at], 0);
  const all = [...widths.keys()];
  if (widthOf(all) <= room) return [];
  const isName = (at) => !table.rows[0].cells[at].matches(".number, .long") && widthOf(all.slice(0, at + 1)) < room / 2;
  const naming = all.slice(0, NAMING_COLUMNS).filter((at) => at === 0 || isName(at));
  const parts = [[...naming]];
  for (const at of all.filter((own) => !naming.includes(own))) {
    if (widthOf([...parts.at(-1), at]) > room) parts.push([...naming]);
    parts.at(-1).push(at);
  }
  return parts.map((columns) => {
    const part = table.cloneNode(true);
    for (const row of part.rows) row.replaceChildren(...columns.map((at) => row.cells[at]).filter(Boolean));
    return part;
  });
}

{
  const undo = [];

  addEventListener("beforeprint", () => {
    if (undo.length) return;
    for (const [box, api] of LIVE_TABLES) {
      if (!box.isConnected) continue;
      const { length, page, recordsDisplay } = api.page.info();
      if (recordsDisplay > length && recordsDisplay <= MOST_PRINTED) {
        api.page.len(-1).draw();
        undo.push(() => api.page.len(length).draw().page(page).draw("page"));
      }
      const element = api.table().node();
      element.classList.add("on-paper");
      const parts = inParts(element);
      element.after(...parts);
      element.hidden = parts.length > 0;
      undo.push(() => {
        for (const part of parts) part.remove();
        element.hidden = false;
        element.classList.remove("on-paper");
      });
    }
    const shown = document.querySelector("#view > div");
    const used = [...shown.querySelectorAll("[data-term]")].map((marked) => marked.dataset.term);
    const terms = shown.appendChild(el("div", { className: "printed-terms" }, termList(used)));
    undo.push(() => terms.remove());
  });

  addEventListener("afterprint", () => undo.splice(0).forEach((step) => step()));
}
