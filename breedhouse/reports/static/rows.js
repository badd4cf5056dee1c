// Small things to do with lists of rows.
import { chart } from "./charts/chart.js";
import { el, number } from "./frame/dom.js";

/** The mean of the values that are there; null if there are none. */
export function average(values) {
  const known = values.filter((value) => value !== null && value !== undefined);
  return known.length ? known.reduce((sum, value) => sum + value, 0) / known.length : null;
}

export function distinct(values) {
  return [...new Set(values)];
}

/** Without the columns that no row fills. */
export function withoutEmpty(rows) {
  const filled = Object.keys(rows[0] ?? {}).filter((name) => rows.some((row) => (row[name] ?? "") !== ""));
  return rows.map((row) => Object.fromEntries(filled.map((name) => [name, row[name]])));
}

/** A difference, with its sign. */
export function signed(value, decimals) {
  const text = number(value, decimals);
  return value > 0 && /[1-9]/.test(text) ? `+${text}` : text;
}

/** "1 plot", "2 plots". */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A new box at the end of `parent`, which keeps its place however late it is filled. */
export function boxIn(parent, heading) {
  if (heading) parent.append(el("h2", {}, heading));
  return parent.appendChild(el("div"));
}

/** Draws a chart in a new box, without the layers that have no rows. */
export function chartIn(parent, spec, title, options) {
  const layer = spec.layer?.filter((own) => own.data?.values.length !== 0);
  return chart(boxIn(parent), layer ? { ...spec, layer } : spec, title, options);
}
