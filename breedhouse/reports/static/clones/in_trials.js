// A clone's means and plots, trial by trial.
import { trialMeans } from "./records.js";
import { el, trialLink } from "../frame/dom.js";
import { choice } from "../frame/menus.js";
import { table } from "../frame/tables.js";
import { whileBusy } from "../frame/views.js";
import { boxIn, chartIn, distinct, signed, withoutEmpty } from "../rows.js";
import { subjectAt } from "../shards.js";
import { allTrials, plotRows, trialAddress } from "../trials/records.js";

const MOST_CHARTED_TRIALS = 200;

export async function drawCloneTrials(parent, record, context) {
  const means = trialMeans(record, context);
  if (!means.length) return;
  await choice(boxIn(parent, "In trials"), "trait", distinct(means.map((row) => row.trait)), async (box, trait) => {
    const own = means.filter((row) => row.trait === trait);
    const rows = own.map(({ trial, institute, season, location, n_plots, mean, over_checks, over_trial }) =>
      ({ trial, institute, season, location, plots: n_plots, adjusted_mean: mean, over_checks, over_trial }));
    const caption = "Each dot is one trial. Checks differ between trials, and so do the other entries."
      + (rows.length > MOST_CHARTED_TRIALS ? ` These are its latest ${MOST_CHARTED_TRIALS}.` : "");
    if (rows.length > 1) chartIn(box, seasonsSpec(rows.slice(0, MOST_CHARTED_TRIALS), trait), "Trial by trial", { caption, wide: true });
    const cells = { trial: markedTrialLink(record.name, trait), over_checks: (value) => signed(value), over_trial: (value) => signed(value) };
    await table(box, { name: "means", title: "Its means", rows: withoutEmpty(rows), cells });
    const button = el("button", { type: "button" }, `Show its plots of ${trait}`);
    button.onclick = () => whileBusy(async () => {
      button.remove();
      await drawClonePlots(box, record.name, own, trait);
    });
    box.append(el("div", { className: "actions" }, button));
  });
}

/** A cell that leads to a trial's field, with the clone's plots marked. */
export function markedTrialLink(clone, trait) {
  return (name, row) => trialLink(name, row.institute, { season: row.season, location: row.location, trait: row.trait ?? trait, clone });
}

function seasonsSpec(rows, trait) {
  const against = (column, label) =>
    rows.filter((row) => row[column] !== null).map((row) => ({ ...row, _difference: row[column], _against: label }));
  const values = [...against("over_checks", "its checks"), ...against("over_trial", "all its entries")];
  const kinds = { field: "_against", type: "nominal", scale: { domain: ["its checks", "all its entries"] }, title: "against" };
  const y = { field: "_difference", type: "quantitative", title: `difference in ${trait}` };
  const x = { field: "season", type: "ordinal", title: null, scale: { paddingInner: 0.75, paddingOuter: 0.4 }, axis: { labelAngle: 0, labelOverlap: true } };
  return {
    height: 180,
    data: { values },
    layer: [
      { data: { values: [{ _difference: 0 }] }, mark: { type: "rule", strokeDash: [4, 3], color: "#17231f" }, encoding: { y } },
      { mark: { type: "point", filled: true, size: 60 }, encoding: { x, y, xOffset: kinds, color: kinds, shape: kinds } },
    ],
  };
}

/** The plots travel with their trials, so they are fetched only when they are asked for. */
async function drawClonePlots(parent, clone, means, trait) {
  const wanted = new Set(means.map(trialAddress));
  const trials = (await allTrials()).filter((trial) => wanted.has(trialAddress(trial))).reverse();
  const rows = [];
  for (const { at, trial, institute, season, location } of trials) {
    const plots = plotRows(await subjectAt("trials", at), trait).filter((plot) => plot.clone === clone);
    rows.push(...plots.map(({ clone, ...plot }) => ({ trial, institute, season, location, ...plot })));
  }
  const caption = trials.every((trial) => trial.has_plots) ? "" : "The oldest trials' plots are only in `observations`.";
  const cells = { trial: markedTrialLink(clone, trait) };
  await table(parent, { name: "plots", title: "Its plots", rows: withoutEmpty(rows), caption, cells });
}
