// Names the mark under the pointer, and opens the page of its clone or trial on a click.
"use strict";

function followPointer(view, drawing) {
  let named = null;
  let wasNamed = false;
  const name = (event, item) => {
    const isSolid = markFacts(item).length && !["symbol", "line", "area"].includes(item.mark.marktype);
    named = nearestDot(view, drawing, event, isSolid ? 4 : 14) ?? (isSolid ? item : null);
    showChartTip(event, markFacts(named), markAddress(named));
    drawing.style.cursor = markAddress(named) ? "pointer" : "";
  };
  view.addEventListener("pointermove", (event, item) => event.pointerType === "touch" || name(event, item));
  // A finger cannot hover: its first tap names a mark, and a second one follows the link.
  view.addEventListener("pointerdown", (event, item) => {
    const before = named;
    name(event, item);
    wasNamed = event.pointerType !== "touch" || before === named;
  });
  drawing.onclick = () => {
    if (wasNamed && markAddress(named)) location.hash = markAddress(named);
  };
  drawing.onpointerleave = (event) => event.pointerType === "touch" || hideChartTip();
}

// Pairs of a label and a value: the spec's own `tooltip`, or else the mark's row.
function markFacts(item) {
  if (item?.mark?.role !== "mark") return [];
  if (item.tooltip != null) return typeof item.tooltip === "object" ? Object.entries(item.tooltip) : [["", item.tooltip]];
  const row = item.datum ?? {};
  const isStackEnd = (key) => /_(start|end)$/.test(key) && key.replace(/_(start|end)$/, "") in row;
  return Object.entries(row)
    .filter(([key, value]) => value != null && !key.startsWith("_") && !isStackEnd(key))
    .map(([key, value]) => [key.replaceAll("_", " "), value]);
}

function markAddress(item) {
  const { clone, trial, institute } = item?.datum ?? {};
  if (clone) return address("clone", { name: clone });
  if (trial && institute) return address("trial", { institute, name: trial });
  return null;
}

// Dots and the corners of lines are small, so the nearest within `reach` pixels counts as touched.
function nearestDot(view, drawing, event, reach) {
  const box = drawing.querySelector("svg, canvas").getBoundingClientRect();
  const [left, top] = view.origin();
  let nearest = null;
  let least = reach;
  function search(mark, x, y) {
    if (mark.marktype === "group") {
      for (const group of mark.items) {
        for (const inner of group.items) search(inner, x - (group.x ?? 0), y - (group.y ?? 0));
      }
    } else if (["symbol", "line"].includes(mark.marktype) && markFacts(mark.items[0]).length) {
      for (const dot of mark.items) {
        const distance = Math.hypot(dot.x - x, dot.y - y);
        if (distance <= least) {
          nearest = dot;
          least = distance;
        }
      }
    }
  }
  const padding = view.padding();
  search(view.scenegraph().root, event.clientX - box.left - left - padding.left, event.clientY - box.top - top - padding.top);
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
  const tip = el("div", { id: "chart-tip", role: "tooltip" });
  for (const [label, value] of facts) tip.append(el("span", {}, label), el("b", {}, written(value)));
  if (isLink) tip.append(el("i", {}, "Click to open its page"));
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
