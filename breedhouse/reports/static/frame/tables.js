// Tables, by DataTables. Their order and filters are kept in the address, under the table's name.
import { here, remember, remembered, setParams } from "./address.js";
import { Frame, fieldsOf, library, once } from "./chunks.js";
import { columnTitle } from "./column_titles.js";
import { breakable, byName, el, note, number } from "./dom.js";
import { byTrait, choice, chosenAround, fullTitle } from "./menus.js";
import { offer } from "./offers.js";
import { EXPLANATIONS, cellText, columnStyle, loadSigns } from "./table_cells.js";
import { exportButtons } from "./table_exports.js";
import { filterTools } from "./table_filters.js";
import { meaning, prose } from "./terms.js";
import { showTicks, tick } from "./ticks.js";
import { traitOfColumn, unitLabel } from "./units.js";

const PAGE_ROWS = 20;
const LONGEST_WHOLE = 30;
const MOST_UNCLIPPED = 6; // Columns. With more, a long text takes one line until it is chosen.
const LONGEST_NARROW_HEADER = 30;
const MOST_WITH_EXPLANATION = 3; // Columns. With more, it stands under its row.
export const MOST_PRINTED = 2000;

/** DataTables, taught to sort names as people do and to put gaps last either way. */
export function dataTables() {
  return once("DataTables", async () => {
    const DataTable = (await library("datatables")).default;
    const order = (sign) => (a, b) => {
      if (a === "" || b === "") return (a === "") - (b === "");
      return sign * (typeof a === "number" && typeof b === "number" ? a - b : byName(a, b));
    };
    DataTable.type("value", { order: { asc: order(1), desc: order(-1) } });
    DataTable.ext.errMode = "throw";
    return DataTable;
  });
}

/**
 * A table with a title. `rows` is a Frame or a list of objects; `cells` has, by column, functions from a value and its
 * row to a node. `replace(rows)` of the result shows other rows of the same columns.
 */
export function table(parent, { rows, ...options }) {
  return drawTable(parent, Frame.of(rows), options, {});
}

function withoutEmptyColumns({ names, columns }) {
  const filled = names.filter((name) => columns[name].some((value) => value !== null));
  return new Frame(filled, filled.map((name) => columns[name]));
}

/** A table that begins with traits has them in the order of the menus. */
function mainTraitsFirst(frame) {
  if (frame.names[0] !== "trait") return frame;
  const order = byTrait(frame.columns.trait.keys(), (at) => frame.columns.trait[at]);
  return new Frame(frame.names, frame.names.map((name) => order.map((at) => frame.columns[name][at])));
}

/** Menus that lead to one of several lists. */
export async function drawListing(parent, { choose, lists, ...options }) {
  if (!lists.length) return;
  const listing = parent.appendChild(el("div", { "data-listing": options.name }));
  const bar = choose.length ? listing.appendChild(el("div", { className: "menus" })) : null;

  async function narrow(box, left, level) {
    if (level === choose.length) {
      const { rows } = await fieldsOf(left[0].content);
      const chosen = Object.fromEntries(choose.map((name, at) => [name, left[0].chosen[at]]));
      if (rows.length && box.isConnected) await drawTable(box, withoutEmptyColumns(mainTraitsFirst(rows)), options, chosen);
      return;
    }
    const valueOf = (list) => cellText(list.chosen[level]);
    const next = (inner, value) => narrow(inner, left.filter((list) => valueOf(list) === value), level + 1);
    await choice(box, choose[level], [...new Set(left.map(valueOf))], next, { bar });
  }

  await narrow(listing, lists, 0);
}

async function drawTable(parent, frame, { name, title, caption, ticks = true, cells = {} }, chosen) {
  const heading = fullTitle(parent, title || name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase()), { hasUnit: true });
  const trait = chosenAround(parent, "trait");
  const tools = el("div", { className: "tools" }, offer(`${name} table`, chosen));
  const box = parent.appendChild(el("section", { className: "listing", "data-name": name },
    el("header", {}, el("h3", {}, breakable(heading)), tools),
    caption ? el("p", { className: "small" }, prose(caption)) : null));
  const [DataTable] = await Promise.all([dataTables(), loadSigns()]);
  if (!frame.names.length) note(box, "There are none.");
  if (!frame.names.length || !box.isConnected) return { replace() {} };

  const { names } = frame;
  const columns = names.map((column) => ({ name: column, ...columnStyle(column, frame, { ticks, cells }) }));
  const explanation = columns.findLast((column) => column.className === "long" && EXPLANATIONS.includes(column.name));
  if (explanation) explanation.className = "long explanation";
  box.classList.toggle("has-explanation", Boolean(explanation));
  box.classList.toggle("explains-below", Boolean(explanation) && names.length > MOST_WITH_EXPLANATION);
  box.style.setProperty("--n-columns", names.length - 1);
  const asLists = (given) => Array.from({ length: given.length }, (_, at) => names.map((column) => given.columns[column][at]));
  const asObject = (row) => ({ trait, ...chosen, ...Object.fromEntries(names.map((column, at) => [column, row[at]])) });
  const head = (column) => el("th",
    { scope: "col", "data-term": meaning(column) && column, className: column.length > LONGEST_NARROW_HEADER ? "broad" : "" },
    breakable(columnTitle(column)), unitLabel(traitOfColumn(column)));
  const element = box.appendChild(el("table", { "aria-label": heading }, el("thead", {}, el("tr", {}, names.map(head)))));

  // DataTables takes a string for HTML, so it is given elements to show. The filters read the rows themselves.
  const render = (column) => (value, purpose, row) => {
    if (purpose === "display") {
      const edit = offer(`${name} ${column.name}`, asObject(row));
      const isClipped = names.length > MOST_UNCLIPPED && column.className === "long" && Boolean(value);
      return el("span", isClipped ? { className: "clipped", tabIndex: 0 } : {}, column.content(value ?? null, asObject(row)), edit);
    }
    return purpose === "filter" ? "" : value ?? "";
  };
  const api = new DataTable(element, {
    data: asLists(frame),
    columns: columns.map((column) => ({
      type: "value",
      className: column.name === "clone" ? "pinned" : column.className,
      render: render(column),
      createdCell: (cell) => (cell.dataset.label = columnTitle(column.name)),
    })),
    order: orderInAddress(name, names),
    autoWidth: false,
    orderClasses: false,
    pageLength: frame.length <= LONGEST_WHOLE ? LONGEST_WHOLE : PAGE_ROWS,
    lengthMenu: [...new Set([frame.length <= LONGEST_WHOLE ? LONGEST_WHOLE : PAGE_ROWS, 100, 500])],
    layout: { topStart: null, topEnd: null, bottomStart: "info", bottomEnd: ["pageLength", { paging: { firstLast: false } }] },
    language: {
      info: "_START_–_END_ of _TOTAL_ rows",
      infoEmpty: "No rows",
      infoFiltered: "(filtered from _MAX_)",
      lengthMenu: "Show _MENU_",
      zeroRecords: "No row matches the filter.",
      emptyTable: "There are none.",
    },
  });
  const passing = () => api.rows({ search: "applied", order: "applied" }).data().toArray();

  api.on("draw", () => {
    const { recordsDisplay, recordsTotal } = api.page.info();
    box.classList.toggle("is-whole", recordsTotal <= LONGEST_WHOLE && recordsDisplay === recordsTotal);
    showTicks(element);
  });
  api.on("order", () => {
    const sort = api.order().filter(([, way]) => way).map(([at, way]) => `${way === "desc" ? "-" : ""}${names[at]}`);
    if (String(sort) !== String(here().params.getAll(`${name}.sort`))) setParams({ [`${name}.sort`]: sort }, { replace: true });
  });
  if (frame.length > 8) tools.append(...filterTools(api, name, frame, columns, heading));
  if (ticks && names.includes("clone")) tools.append(tickButton(api, names.indexOf("clone")));
  const content = () => [[...Object.keys(chosen), ...names], passing().map((row) => [...Object.values(chosen), ...row])];
  const filename = fullTitle(parent, name).replaceAll(" · ", "_").replace(/[^\p{L}\p{N}_.-]+/gu, "_").slice(0, 120);
  tools.append(new DataTable.Buttons(api, { buttons: exportButtons(filename, content) }).container()[0]);
  keepPage(api, `page of ${name} ${heading}`);
  keepUntilGone(api, box);
  return { replace: (rows) => api.clear().rows.add(asLists(Frame.of(rows))).draw() };
}

function orderInAddress(name, names) {
  const order = here().params.getAll(`${name}.sort`).map((given) =>
    names.includes(given) ? [names.indexOf(given), "asc"] : [names.indexOf(given.slice(1)), "desc"]);
  return order.filter(([at]) => at >= 0);
}

/** Back and reloading return to the page of the table that was on show. */
function keepPage(api, key) {
  const { length, page } = remembered(key) ?? {};
  if (length) api.page.len(length);
  api.draw();
  if (page && page < api.page.info().pages) api.page(page).draw("page");
  api.on("draw", () => {
    const shown = api.page.info();
    const kept = remembered(key) ?? { page: 0, length: api.init().pageLength };
    const hasMoved = shown.page !== kept.page || shown.length !== kept.length;
    if (hasMoved && shown.length > 0) remember(key, { page: shown.page, length: shown.length });
  });
}

/** Puts every clone that passes the filters on the shortlist, whichever page of the table it is on. */
function tickButton(api, at) {
  const clones = () => [...new Set(api.rows({ search: "applied", order: "applied" }).data().toArray().map((row) => row[at]))];
  const title = "Put every clone that passes the filters on the shortlist";
  const button = el("button", { type: "button", title, onclick: () => tick(clones(), true) });
  api.on("draw", () => (button.textContent = `Tick all ${number(clones().filter((clone) => clone !== null).length)}`));
  return button;
}

export const LIVE_TABLES = new Map();

/** DataTables holds on to a table until it is told to let go. */
function keepUntilGone(api, box) {
  LIVE_TABLES.set(box, api);
  for (const [other, otherApi] of LIVE_TABLES) {
    if (other.isConnected) continue;
    LIVE_TABLES.delete(other);
    otherApi.off("order draw").clear().destroy(true);
  }
}
