// The cards of the season's page.
import { block, drawBlocks } from "./frame/blocks.js";
import { el } from "./frame/dom.js";
import { offer } from "./frame/offers.js";
import { columnStyle } from "./frame/table_cells.js";
import { prose, term } from "./frame/terms.js";
import { traitOfColumn, unitLabel } from "./frame/units.js";

{
  function cardTable(frame, title) {
    const names = frame.names.filter((name) => !name.startsWith("_"));
    const styles = names.map((name) => columnStyle(name, frame, { ticks: true, cells: {} }));
    const properties = (name, at) => ({ className: styles[at].className, "data-column": name });
    const head = (name, at) => el("th", { scope: "col", ...properties(name, at) }, term(name), unitLabel(traitOfColumn(name)));
    const content = (row, name, at) => {
      if (at > 0 || !row._link) return styles[at].content(row[name], { ...row, caution: row._caution, same_as: row._same_as });
      return el("a", { href: row._link, className: `name ${row._tone ?? ""}` }, row[name]);
    };
    const line = (row) => el("tr", {}, names.map((name, at) => el("td", properties(name, at), content(row, name, at))));
    return el("table", { "aria-label": title },
      el("thead", {}, el("tr", {}, names.map(head))),
      el("tbody", {}, frame.rows().map(line)));
  }

  block("Card", (element, { title, text, link, rows, more, is_wide }) => {
    element.classList.add("card");
    element.classList.toggle("is-wide", is_wide);
    element.dataset.title = title;
    const onward = link && el("a", { href: link, "aria-label": `${more}: ${title}` }, `${more} →`);
    element.append(el("header", {}, el("h2", {}, title), onward), el("p", { className: "small" }, prose(text)));
    element.append(offer(`${title} card`) ?? "");
    if (rows.length) element.append(cardTable(rows, title));
  });

  block("Cards", (element, { cards }) => drawBlocks(element, cards));
}
