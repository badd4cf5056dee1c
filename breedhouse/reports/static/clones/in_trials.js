// A clone's means and plots, trial by trial.
import { trialMeans } from "./records.js";
import { el, trialLink } from "../frame/dom.js";
import { choice } from "../frame/menus.js";
import { table } from "../frame/tables.js";
import { withUnit } from "../frame/units.js";
import { whileBusy } from "../frame/views.js";
import { boxIn, chartIn, distinct, signed, withoutEmpty } from "../rows.js";
import { subjectAt } from "../shards.js";
import { allTrials, plotRows, trialAddress } from "../trials/records.js";

const MOST_CHARTED_TRIALS = 200;

export async function drawCloneTrials(parent, record, context) {
  const means = withOutliers(trialMeans(record, context), record.outliers);
  if (!means.length) return;
  await choice(boxIn(parent, "In trials"), "trait", distinct(means.map((row) => row.trait)), async (box, trait) => {
    const own = means.filter((row) => row.trait === trait);
    const rows = own.map(({ trial, institute, season, location, n_plots, n_outliers, mean, over_checks, over_trial }) =>
      ({ trial, adjusted_mean: mean, over_checks, over_trial, plots: n_plots, outliers: n_outliers, institute, season, location }));
    const caption = "Each trial has two dots: the clone minus the checks, and the clone minus all entries. Click a dot to open the trial."
      + (rows.length > MOST_CHARTED_TRIALS ? ` These are its latest ${MOST_CHARTED_TRIALS}.` : "");
    if (rows.length > 1) chartIn(box, seasonsSpec(rows.slice(0, MOST_CHARTED_TRIALS), trait, record.name), "Trial by trial", { caption, wide: true });
    const cells = { trial: markedTrialLink(record.name, trait), over_checks: (value) => signed(value), over_trial: (value) => signed(value) };
    const leftOut = own.some((row) => row.n_outliers) ? "Outliers are plots that were left out. If all its plots in a trial are outliers, it has no mean there." : "";
    await table(box, { name: "means", title: "Its mean in each trial", rows: withoutEmpty(rows), caption: leftOut, cells });
    const button = el("button", { type: "button" }, `Show its plots of ${trait}`);
    button.onclick = () => whileBusy(async () => {
      button.remove();
      await drawClonePlots(box, record.name, own, trait);
    });
    box.append(el("div", { className: "actions" }, button));
  });
}

/** Adds the count of its outliers, and the trials in which it has nothing else. */
function withOutliers(means, outliers = []) {
  const keyOf = (row) => JSON.stringify([trialAddress(row), row.trait]);
  const rows = new Map(means.map((row) => [keyOf(row), { ...row, n_outliers: null }]));
  const withoutMean = { n_plots: 0, mean: null, over_checks: null, over_trial: null };
  for (const row of outliers) rows.set(keyOf(row), { ...withoutMean, ...rows.get(keyOf(row)), ...row });
  return [...rows.values()].sort((a, b) => (b.season > a.season) - (b.season < a.season));
}

/** A cell that leads to a trial's field, with the clone's plots marked. */
export function markedTrialLink(clone, trait) {
  return (name, row) => trialLink(name, row.institute, { season: row.season, location: row.location, trait: row.trait ?? trait, clone });
}

function seasonsSpec(rows, trait, clone) {
  const against = (column, label) =>
    rows.filter((row) => row[column] !== null).map((row) => ({ ...row, _difference: row[column], _against: label, _marked: clone }));
  const values = [...against("over_checks", "the checks"), ...against("over_trial", "all entries")];
  const kinds = { field: "_against", type: "nominal", scale: { domain: ["the checks", "all entries"] }, title: "compared with" };
  const y = { field: "_difference", type: "quantitative", title: withUnit("difference", trait) };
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
  const caption = trials.every((trial) => trial.has_plots) ? "" : "The plots of the oldest trials are only in the warehouse table `observations`.";
  const cells = { trial: markedTrialLink(clone, trait) };
  await table(parent, { name: "plots", title: "Its plots", rows: withoutEmpty(rows), caption, cells });
}
