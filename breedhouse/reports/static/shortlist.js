// The ticked clones. `#shortlist?name=…` shows a list that somebody else has sent.
import { address } from "./frame/address.js";
import { Frame, data } from "./frame/chunks.js";
import { el, note } from "./frame/dom.js";
import { table } from "./frame/tables.js";
import { shortlist, tick } from "./frame/ticks.js";
import { onLeave, setTitle, view } from "./frame/views.js";

view("shortlist", async (element, params) => {
  const isSent = params.has("name");
  const names = isSent ? params.getAll("name") : shortlist();
  setTitle(isSent ? "A shortlist" : "Shortlist");
  if (!names.length) {
    note(element, "No clone is ticked. Tick clones in any table, and then compare or download them here.");
    return;
  }
  const redraw = () => dispatchEvent(new HashChangeEvent("hashchange"));
  const clear = () => {
    if (!confirm(`Take all ${names.length} clones off the shortlist?`)) return;
    tick(names, false);
    redraw();
  };
  const compare = el("a", { className: "button" }, "Compare side by side");
  const link = el("a", { className: "button", title: "An address that holds these names, to bookmark or send" }, "Link to this list");
  element.append(el("div", { className: "actions" }, compare, isSent
    ? el("button", { type: "button", onclick: () => tick(names, true) }, "Add all to my shortlist")
    : [link, el("button", { type: "button", onclick: clear }, "Clear")]));

  const known = (await data("shortlist")) ?? new Frame(["clone"], [[]]);
  const places = new Map(known.columns.clone.map((clone, at) => [clone, at]));
  const rowsOf = (clones) => new Frame(known.names, known.names.map((column) =>
    column === "clone" ? clones : clones.map((clone) => known.columns[column][places.get(clone)] ?? null)));
  const caption = isSent ? "" : "The list is stored in this browser only. Download it to keep a copy.";
  const listing = await table(element, { name: "shortlist", title: "Shortlisted clones", rows: rowsOf(names), caption });

  function point(clones) {
    compare.href = address("compare", { name: clones });
    link.href = address("shortlist", { name: clones });
  }

  function follow() {
    point(shortlist());
    listing.replace(rowsOf(shortlist()));
  }

  point(names);
  if (isSent || !element.isConnected) return;
  addEventListener("shortlistchange", follow);
  onLeave(() => removeEventListener("shortlistchange", follow));
});
