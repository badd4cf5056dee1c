// Names the mark that the pointer or the arrow keys are on, and opens the page of its clone or trial.
import { address } from "../frame/address.js";
import { columnTitle } from "../frame/column_titles.js";
import { el, number } from "../frame/dom.js";
import { chosenAround } from "../frame/menus.js";

export function followPointer(view, drawing) {
  let named = null;
  let wasNamed = false;
  const name = (event, item) => {
    const isSolid = markFacts(item).length && !["symbol", "line", "area"].includes(item.mark.marktype);
    named = nearestDot(view, drawing, event, isSolid ? 4 : 14) ?? (isSolid ? item : null);
    showChartTip(event, markFacts(named), markAddress(named, drawing));
    drawing.style.cursor = markAddress(named, drawing) ? "pointer" : "";
  };
  view.addEventListener("pointermove", (event, item) => event.pointerType === "touch" || name(event, item));
  // A finger cannot hover: its first tap names a mark, and a second one follows the link.
  view.addEventListener("pointerdown", (event, item) => {
    const before = named;
    name(event, item);
    wasNamed = event.pointerType !== "touch" || before === named;
  });
  drawing.onclick = () => {
    if (wasNamed && markAddress(named, drawing)) location.hash = markAddress(named, drawing);
  };
  drawing.onpointerleave = (event) => event.pointerType === "touch" || hideChartTip();
}

// The left and right arrows step through the marks, Home and End go to the outermost, and Enter follows the link.
export function followKeys(view, drawing) {
  let marks;
  let at = -1;
  drawing.onkeydown = (event) => {
    marks ??= [...placedMarks(view)].sort((a, b) => a.x - b.x || a.y - b.y);
    const link = markAddress(marks[at]?.item, drawing);
    if (event.key === "Enter" && link) location.hash = link;
    if (event.key === "Escape") hideChartTip();
    const next = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: marks.length - 1 }[event.key];
    if (!marks[next] || event.altKey || event.metaKey) return;
    event.preventDefault();
    at = next;
    const { item, x, y } = marks[at];
    const box = drawing.getBoundingClientRect();
    showChartTip({ clientX: box.left + x, clientY: box.top + y }, markFacts(item), markAddress(item, drawing));
  };
  drawing.onblur = hideChartTip;
}

// Pairs of a label and a value: the spec's own `tooltip`, or else the mark's row.
function markFacts(item) {
  if (item?.mark?.role !== "mark") return [];
  if (item.tooltip != null) return typeof item.tooltip === "object" ? Object.entries(item.tooltip) : [["", item.tooltip]];
  const row = item.datum ?? {};
  const isStackEnd = (key) => /_(start|end)$/.test(key) && key.replace(/_(start|end)$/, "") in row;
  return Object.entries(row)
    .filter(([key, value]) => value != null && !/^_|_sort_index$/.test(key) && !isStackEnd(key))
    .map(([key, value]) => [columnTitle(key), value]);
}

// The page opens on the chart's trait. A trial's name alone may be that of another season's or location's trial too.
function markAddress(item, drawing) {
  const { clone, trial, institute, season, location, trait = chosenAround(drawing, "trait"), _marked } = item?.datum ?? {};
  if (clone) return address("clone", { name: clone, trait });
  if (trial && institute) return address("trial", { institute, name: trial, season, location, trait, clone: _marked });
  return null;
}

// Each mark that has something to tell, with its middle in pixels from the drawing's top left corner.
function* placedMarks(view) {
  function* within(mark, left, top) {
    if (mark.marktype === "group") {
      for (const group of mark.items) {
        for (const inner of group.items) yield* within(inner, left + (group.x ?? 0), top + (group.y ?? 0));
      }
    } else if (markFacts(mark.items[0]).length) {
      for (const item of mark.items) {
        yield { item, x: left + (item.x ?? 0) + (item.width ?? 0) / 2, y: top + (item.y ?? 0) + (item.height ?? 0) / 2 };
      }
    }
  }
  const [left, top] = view.origin();
  yield* within(view.scenegraph().root, left + view.padding().left, top + view.padding().top);
}

// Dots and the corners of lines are small, so the nearest within `reach` pixels counts as touched.
function nearestDot(view, drawing, event, reach) {
  const box = drawing.getBoundingClientRect();
  let nearest = null;
  let least = reach;
  for (const { item, x, y } of placedMarks(view)) {
    if (!["symbol", "line"].includes(item.mark.marktype)) continue;
    const distance = Math.hypot(box.left + x - event.clientX, box.top + y - event.clientY);
    if (distance <= least) {
      nearest = item;
      least = distance;
    }
  }
  return nearest;
}

function showChartTip(event, facts, isLink) {
  hideChartTip();
  if (!facts.length) return;
  function written(value) {
    if (typeof value === "boolean") return value ? "yes" : "no";
    if (typeof value !== "number") return String(value);
    return value !== 0 && Math.abs(value) < 0.01 ? value.toPrecision(2) : number(value);
  }
  const tip = el("div", { id: "chart-tip", role: "status" });
  for (const [label, value] of facts) tip.append(el("span", {}, label), el("b", {}, written(value)));
  if (isLink) tip.append(el("i", {}, "Click or press Enter to open its page"));
  document.body.append(tip);
  const beside = (at, size, room) => Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14);
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, document.documentElement.clientWidth)}px`;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
}

function hideChartTip() {
  document.getElementById("chart-tip")?.remove();
}

addEventListener("hashchange", hideChartTip);
addEventListener("scroll", hideChartTip, { passive: true });
