// The cards of the season's page.
import { block, drawBlocks } from "./frame/blocks.js";
import { columnTitle } from "./frame/column_titles.js";
import { breakable, el } from "./frame/dom.js";
import { offer } from "./frame/offers.js";
import { columnStyle } from "./frame/table_cells.js";
import { prose, term } from "./frame/terms.js";
import { traitOfColumn, unitLabel } from "./frame/units.js";

{
  const KEPT_ENDING = 8;
  const LINES_ABOVE_TABLE = 4;
  const MOST_LINES_IN_LARGE_TYPE = 43;

  function cardTable(frame, title) {
    const names = frame.names.filter((name) => !name.startsWith("_"));
    const styles = names.map((name) => columnStyle(name, frame, { ticks: true, cells: {} }));
    const hasValues = names.includes("predicted") || names.includes("value");
    const properties = (name, at) => ({ className: styles[at].className, "data-column": name });
    const head = (name, at) => el("th", { scope: "col", ...properties(name, at) }, term(name, columnTitle(name).replaceAll("_", " ")), unitLabel(traitOfColumn(name)));
    const content = (row, name, at) => {
      if (at > 0 || !row._link) return styles[at].content(row[name], { ...row, caution: row._caution, same_as: row._same_as });
      const link = el("a", { href: row._link, className: `name ${row._tone ?? ""}` }, row[name]);
      return el("span", { className: "ticked" }, link, name === "trait" && hasValues && unitLabel(row.trait));
    };
    const line = (row) => el("tr", {}, names.map((name, at) => el("td", properties(name, at), content(row, name, at))));
    const table = el("table", { "aria-label": title },
      el("thead", {}, el("tr", {}, names.map(head))),
      el("tbody", {}, frame.rows().map(line)));
    table.querySelectorAll("td:not([data-column=cause]) a.name").forEach(keepEnding);
    return table;
  }

  // On paper a row has one line. A name that is too long for it loses its middle, since its end tells it from its sisters.
  function keepEnding(link) {
    const letters = [...link.textContent];
    const parts = [letters.slice(0, -KEPT_ENDING), letters.slice(-KEPT_ENDING)];
    link.classList.add("in-parts");
    link.replaceChildren(...parts.map((part) => el("span", {}, breakable(part.join("")))));
  }

  block("Card", (element, { title, text, link, rows, more, is_wide, is_printed = true }) => {
    element.classList.add("card");
    element.classList.toggle("is-wide", is_wide);
    element.classList.toggle("is-not-printed", !is_printed);
    element.dataset.title = title;
    const onward = link && el("a", { href: link, "aria-label": `${more}: ${title}` }, `${more} →`);
    element.append(el("header", {}, el("h2", {}, title), onward), el("p", { className: "small" }, prose(text)));
    element.append(offer(`${title} card`) ?? "");
    if (rows.length) element.append(cardTable(rows, title));
  });

  // A page with fewer lines is printed in larger type.
  block("Cards", async (element, { cards }) => {
    await drawBlocks(element, cards);
    const linesOf = (card) => (card.querySelectorAll("tr").length + LINES_ABOVE_TABLE) / (card.matches(".is-wide") ? 1 : 2);
    const nLines = [...element.querySelectorAll(".card:not(.is-not-printed)")].reduce((sum, card) => sum + linesOf(card), 0);
    element.classList.toggle("has-room", nLines <= MOST_LINES_IN_LARGE_TYPE);
  });
}
