// `#trial?institute=…&name=…`: one trial's page. `season` and `location` tell namesakes apart; `clone` marks its plots.
import { data } from "../frame/chunks.js";
import { el, note, number, tiles } from "../frame/dom.js";
import { byTrait, choice } from "../frame/menus.js";
import { offer } from "../frame/offers.js";
import { table } from "../frame/tables.js";
import { withUnit } from "../frame/units.js";
import { setTitle, view } from "../frame/views.js";
import { boxIn, withoutEmpty } from "../rows.js";
import { subjectAt } from "../shards.js";
import { drawEntries } from "./entries.js";
import { drawField } from "./field.js";
import { allTrials, plotRows } from "./records.js";

const TERMS_IN_WORDS = { rep: "replicates", block: "blocks", row: "rows", col: "columns" };

view("trial", async (element, params) => {
  let trials = (await allTrials()).filter((trial) => trial.trial === params.get("name"));
  if (!element.isConnected) return;
  for (const key of ["institute", "season", "location"]) {
    const narrowed = trials.filter((trial) => (trial[key] ?? "") === (params.get(key) ?? ""));
    if (narrowed.length) trials = narrowed;
  }
  setTitle(params.get("name") || "Trials");
  element.append(el("div", { className: "actions" }, el("a", { className: "button", href: "#trials" }, "All trials")));
  if (!trials.length) {
    return note(element, "No trial of this name has been analysed. A trial gets its page when it has values.");
  }
  const placeOf = (trial) => [trial.institute, trial.season, trial.location].filter(Boolean).join(" · ");
  trials = await Promise.all(trials.reverse().map(async (trial) => ({ ...trial, record: await subjectAt("trials", trial.at) })));
  if (!element.isConnected) return;
  const hasTrait = (trial) => trial.record.analyses.some((row) => row.trait === params.get("trait"));
  const places = new Map(trials.sort((a, b) => hasTrait(b) - hasTrait(a)).map((trial) => [placeOf(trial), trial]));
  const draw = (box, place) => {
    setTitle(params.get("name"), place);
    return drawTrial(box, places.get(place), params.get("clone"));
  };
  await (places.size > 1 ? choice(element, "grown at", [...places.keys()], draw) : draw(element, placeOf(trials[0])));
});

async function drawTrial(parent, trial, marked) {
  const { record } = trial;
  const lower = await data("lower_is_better");
  const analyses = new Map(byTrait(record.analyses, (row) => row.trait).map((row) => [row.trait, row]));
  const overview = [...analyses.values()].map(({ trait, verdict, h2, mean, cv_residual, n_plots, n_outliers, message }) =>
    ({ trait, verdict, h2, mean, cv_residual, plots: n_plots, outliers: n_outliers, message }));
  const unsound = overview.filter((row) => row.verdict !== "sound").map((row) => `${row.trait} (${row.verdict})`);
  const further = unsound.length > 5 ? `, and ${unsound.length - 5} more in the table of all traits` : "";
  if (unsound.length && analyses.size > 1) {
    parent.append(el("p", {}, `Not sound in this trial: ${unsound.slice(0, 5).join(", ")}${further}.`));
  }
  const drawTrait = async (box, trait) => {
    const plots = plotRows(record, trait);
    const entries = record.entries.filter((row) => row.trait === trait);
    drawAnalysis(box, analyses.get(trait));
    box.append(offer("trial", { trial, trait }) ?? "");
    await Promise.all([
      drawField(boxIn(box, "The field"), trial, plots, analyses.get(trait), marked),
      drawOutliers(boxIn(box), plots),
      drawEntries(boxIn(box, "Entries"), entries, trait, lower.includes(trait), marked),
      trial.has_plots && table(boxIn(box, "Plots"), { name: "plots", title: "Every plot", rows: withoutEmpty(plots), ticks: false }),
    ]);
  };
  await Promise.all([
    choice(boxIn(parent), "trait", [...analyses.keys()], drawTrait),
    analyses.size > 1 && table(boxIn(parent, "All traits"), { name: "analyses", title: "Each trait in this trial", rows: withoutEmpty(overview) }),
  ]);
}

function drawAnalysis(parent, analysis) {
  const { verdict, h2, mean, cv_residual, n_clones, n_plots, n_outliers, design, terms, is_spatial, covariate } = analysis;
  const heritability = number(h2, 2) || null;
  const values = { verdict, heritability, [withUnit("mean", analysis.trait)]: mean, cv_residual, n_clones, n_plots, n_outliers };
  tiles(parent, Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null)));
  if (analysis.message) note(parent, analysis.message, { caution: true });
  if (analysis.linked_group > 1) note(parent, "This trial shares no clone with the others, so its entries can be compared only through markers.", { caution: true });
  const allowed = [...terms.split(" + ").map((name) => TERMS_IN_WORDS[name]), is_spatial && "a smooth trend across the field", covariate].filter(Boolean);
  const adjusted = allowed.length ? ` Means are adjusted for ${allowed.join(", ")}.` : "";
  parent.append(el("p", { className: "small" }, `Design: ${design}.${adjusted}`));
}

async function drawOutliers(parent, plots) {
  const outliers = plots.filter((plot) => plot.outlier).sort((a, b) => Math.abs(b.scaled_residual) - Math.abs(a.scaled_residual));
  if (!outliers.length) return;
  const caption = "These plots are left out. Check each in the field book. To keep one that is correct, list it under `[trial_analysis.keep]`.";
  const rows = withoutEmpty(outliers.map(({ outlier, field_effect, ...plot }) => plot));
  await table(parent, { name: "outliers", title: "Outliers", rows, caption, ticks: false });
}
