// A clone's values, with their intervals, against the checks.
import { likelyRange, standardOf, valueRows, valuesAgainst } from "./records.js";
import { el, note } from "../frame/dom.js";
import { table } from "../frame/tables.js";
import { chartIn, distinct, signed, withoutEmpty } from "../rows.js";

const MOST_CHARTED_TRAITS = 12;

export async function drawCloneValues(parent, record, context) {
  const standard = standardOf(context, [record]);
  const values = valuesAgainst(record, standard);
  parent.append(el("h2", {}, `Against ${standard.name}`));
  if (!values.length) return note(parent, "This clone has no values, because it has no plots, no genotypes and no tested relatives.");
  const charted = values.filter((row) => row.over !== null && context.traits.get(row.trait).sd_genetic);
  if (charted.length) {
    const rows = charted.slice(0, MOST_CHARTED_TRAITS).flatMap((row) => intervalsInSds(row, context.traits.get(row.trait)));
    const hasUndirected = charted.slice(0, MOST_CHARTED_TRAITS).some((row) => !context.traits.get(row.trait).direction);
    const caption = `Further right is better.${hasUndirected ? " For a trait with no direction, it only means higher." : ""} `
      + `Each line is a 95 % interval. ${standard.sentence}`
      + (charted.length > MOST_CHARTED_TRAITS ? " The table has the other traits." : "");
    chartIn(parent, intervalSpec(rows), `Each trait of ${record.name} against ${standard.name}`, { caption, wide: true });
  }
  await table(parent, {
    name: "values",
    title: "Its value for each trait",
    rows: withoutEmpty(valueRows(values, standard)),
    cells: { over_checks: (value) => signed(value) },
  });
}

/** Traits share an axis once they are in genetic SDs, and turned so that more is better. */
function intervalsInSds(row, { sd_genetic, direction }) {
  const scale = (direction === "lower" ? -1 : 1) / sd_genetic;
  const label = row.trait + (direction === "lower" ? " (lower is better)" : direction ? "" : " (no direction)");
  const kinds = [["variety", row.over, row.clone_se], ["parent", row.parent_over, row.breeding_se]];
  return kinds.map(([kind, difference, se]) => {
    const [lowest, highest] = likelyRange(difference, se);
    const ends = se === null ? {} : { _from: lowest * scale, _to: highest * scale };
    return { trait: label, as: kind, difference, lowest_likely: lowest, highest_likely: highest, _at: difference * scale, ...ends };
  });
}

function intervalSpec(rows) {
  const kinds = { field: "as", type: "nominal", scale: { domain: ["variety", "parent"] }, title: "as a" };
  const traits = distinct(rows.map((row) => row.trait));
  const place = { y: { field: "trait", type: "nominal", scale: { domain: traits }, title: null, axis: { style: "wrapped" } }, yOffset: kinds, color: kinds };
  const x = { field: "_at", type: "quantitative", title: "advantage (genetic SDs)" };
  return {
    height: 38 * traits.length,
    data: { values: rows },
    layer: [
      { data: { values: [{ _at: 0 }] }, mark: { type: "rule", strokeDash: [4, 3], color: "#17231f" }, encoding: { x } },
      { mark: { type: "rule", strokeWidth: 2 }, encoding: { ...place, x: { ...x, field: "_from" }, x2: { field: "_to" } } },
      { mark: { type: "point", filled: true, size: 80, opacity: 1 }, encoding: { ...place, x, shape: kinds } },
    ],
  };
}
