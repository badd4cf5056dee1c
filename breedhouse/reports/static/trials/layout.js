// Where a trial's plots go on its map.
import { byName } from "../frame/dom.js";
import { counted, distinct } from "../rows.js";

const MAX_GAPS = 3; // Rows or columns without plots keep their room, unless they would be most of the map.
const LEAST_DISTINCT = 0.8; // With a smaller share of the plots on places of their own, coordinates are not believed.

/** The labels `down` and `across` the map, the two for each plot, the axes' titles, and a `doubt` about the map. */
export function fieldLayout(plots) {
  const placed = plots.filter((plot) => plot.row !== null && plot.col !== null);
  const nPlaces = new Set(placed.map((plot) => JSON.stringify([plot.row, plot.col]))).size;
  if (nPlaces >= LEAST_DISTINCT * plots.length) {
    const hidden = plots.length - nPlaces;
    return {
      cells: placed.map((plot) => ({ plot, down: plot.row, across: plot.col })),
      down: axisLabels(placed.map((plot) => plot.row)),
      across: axisLabels(placed.map((plot) => plot.col)),
      titles: ["row", "column"],
      doubt: hidden ? `${counted(hidden, "plot")} cannot be shown, because the row and column are missing or used twice.` : "",
    };
  }
  const ordered = [...plots].sort((a, b) => byName(a.plot ?? "", b.plot ?? ""));
  const counts = new Map();
  const cells = ordered.map((plot) => {
    const down = plot.rep ?? plot.block ?? "–";
    counts.set(down, (counts.get(down) ?? 0) + 1);
    return { plot, down, across: String(counts.get(down)) };
  });
  return {
    cells,
    down: axisLabels([...counts.keys()]),
    across: axisLabels(cells.map((cell) => cell.across)),
    titles: [plots.some((plot) => plot.rep !== null) ? "replicate" : "block", "plots in order"],
    doubt: "The file does not give each plot its own row and column, so this map does not show the real field.",
  };
}

/** In the order of the field: 9 before 10, R9 before R10, and Z before AA. */
export function axisLabels(labels) {
  const names = distinct(labels).sort(byName);
  if (names.every((name) => /^[A-Za-z]{1,2}$/.test(name))) return names.sort((a, b) => a.length - b.length);
  const span = names.at(-1) - names[0] + 1;
  if (!names.every((name) => /^[1-9]\d*$|^0$/.test(name)) || span > MAX_GAPS * names.length) return names;
  const gaps = names.slice(1).map((name, at) => name - names[at]);
  const step = gaps.every((gap) => gap % gaps[0] === 0) ? gaps[0] ?? 1 : 1;
  return Array.from({ length: (span - 1) / step + 1 }, (_, at) => String(Number(names[0]) + at * step));
}
