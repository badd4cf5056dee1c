// A trial's entries against its checks.
import { likelyRange } from "../clones/records.js";
import { number } from "../frame/dom.js";
import { table } from "../frame/tables.js";
import { withUnit } from "../frame/units.js";
import { average, chartIn, distinct, signed, withoutEmpty } from "../rows.js";

export async function drawEntries(parent, entries, trait, isLowerBetter, marked) {
  const bestFirst = [...entries].sort((a, b) => (isLowerBetter ? a.mean - b.mean : b.mean - a.mean));
  const checksMean = average(entries.filter((row) => row.is_check).map((row) => row.mean));
  const rows = bestFirst.map(({ clone, is_check, n_plots, mean, variance }, at) => ({
    rank: at + 1,
    clone,
    adjusted_mean: mean,
    is_check,
    se: variance === null ? null : Math.sqrt(variance),
    over_checks: checksMean === null ? null : mean - checksMean,
    plots: n_plots,
  }));
  if (!rows.length) return;
  const caption = `The ${isLowerBetter ? "lowest" : "highest"} come first. Each line is a 95 % interval. `
    + (checksMean === null ? "No check grew here." : `The dashed line is the mean of the checks, ${number(checksMean)}.`);
  chartIn(parent, entriesSpec(rows, trait, checksMean, marked), "Entries against the checks", { caption, wide: true });
  const cells = { over_checks: (value) => signed(value), is_check: (value) => (value ? "check" : "") };
  await table(parent, { name: "entries", title: "Adjusted means", rows: withoutEmpty(rows), cells });
}

function entriesSpec(rows, trait, checksMean, marked) {
  const kindOf = (row) => (row.clone === marked ? marked : row.is_check ? "check" : "entry");
  const values = rows.map((row) => {
    const [_from, _to] = likelyRange(row.adjusted_mean, row.se);
    return { ...row, _from, _to, _kind: kindOf(row) };
  });
  const domain = distinct(["entry", "check", ...values.map((row) => row._kind)]);
  const kinds = { field: "_kind", type: "nominal", scale: { domain }, title: null };
  const x = { field: "rank", type: "quantitative", scale: { domain: [0, rows.length + 1], nice: false }, axis: { grid: false, tickMinStep: 1 } };
  const y = { field: "adjusted_mean", type: "quantitative", title: withUnit("adjusted mean", trait) };
  const dots = (own, size) =>
    ({ data: { values: own }, mark: { type: "point", filled: true, size, opacity: 1 }, encoding: { x, y, color: kinds, shape: kinds } });
  const level = checksMean === null ? [] : [{ _at: checksMean }];
  return {
    height: 240,
    data: { values },
    layer: [
      { mark: { type: "rule", color: "#c3ccc7" }, encoding: { x, y: { ...y, field: "_from" }, y2: { field: "_to" } } },
      { data: { values: level }, mark: { type: "rule", strokeDash: [4, 3], color: "#17231f" }, encoding: { y: { ...y, field: "_at" } } },
      dots(values.filter((row) => row._kind === "entry"), rows.length > 150 ? 12 : 36),
      dots(values.filter((row) => row._kind === "check"), 80),
      dots(values.filter((row) => row.clone === marked), 160),
    ],
  };
}
