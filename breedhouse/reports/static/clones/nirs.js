// What its scans predict for a clone.
import { address } from "../frame/address.js";
import { el, note } from "../frame/dom.js";
import { table } from "../frame/tables.js";
import { withUnit } from "../frame/units.js";
import { boxIn, withoutEmpty } from "../rows.js";

export async function drawCloneNirs(parent, record) {
  if (!record.nirs?.length) return;
  const box = boxIn(parent, "Predicted by NIRS");
  const order = (row) => (row.target === "cooking_time" ? 0 : 1);
  const rows = [...record.nirs].sort((a, b) => a.instrument.localeCompare(b.instrument) || order(a) - order(b)).map(inWords);
  note(box, "These come from scans, and are not measurements. Models that are no better than chance are not shown.");
  if (record.nirs.some((row) => row.n_outside === row.n_plots)) {
    note(box, "In some rows all its plots are unusual: their scans are unlike those that trained the model. Do not trust those rows.", { caution: true });
  }
  await table(box, { name: "nirs", title: "What its scans predict", rows: withoutEmpty(rows) });
  box.append(el("p", {}, el("a", { href: address("nirs", { instrument: rows[0].instrument }) }, "How good are these models?")));
}

function inWords({ instrument, target, predicted_value, predicted_class, probability, probability_positive, n_plots, n_outside, use }) {
  const [, minutes] = target.match(/^cooked_(\d+)$/) ?? [];
  const what = minutes ? `soft within ${minutes} minutes` : predicted_class ? `${target} is ${predicted_class}` : withUnit(target);
  return {
    instrument,
    prediction: target === "cooking_time" && !predicted_class ? "cooking time (minutes)" : what,
    predicted_value,
    probability: minutes ? 1 - probability_positive : probability,
    n_plots,
    n_outside,
    the_model_is: use,
  };
}
