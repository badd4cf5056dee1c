// On paper a table has all its rows and fits the sheet, and the terms that it uses are listed at the end.
import { el } from "./dom.js";
import { LIVE_TABLES, MOST_PRINTED } from "./tables.js";
import { termList } from "./terms.js";

{
  const SHEET_WIDTH = 1020; // CSS pixels across A4 or Letter in landscape, within the margins.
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
      undo.push(() => element.classList.remove("on-paper"));
      element.style.width = "min-content";
      element.style.setProperty("--print-zoom", Math.min(0.8, SHEET_WIDTH / element.offsetWidth));
      element.style.width = "";
    }
    const shown = document.querySelector("#view > div");
    const used = [...shown.querySelectorAll("[data-term]")].map((marked) => marked.dataset.term);
    const terms = shown.appendChild(el("div", { className: "printed-terms" }, termList(used)));
    undo.push(() => terms.remove());
  });

  addEventListener("afterprint", () => undo.splice(0).forEach((step) => step()));
}
