// What a release committee asks of a clone: its record against the best check, the profiles, and what is not known.
import { trialMeans } from "./records.js";
import { el, note, number } from "../frame/dom.js";
import { byTrait } from "../frame/menus.js";
import { table } from "../frame/tables.js";
import { withUnit } from "../frame/units.js";
import { average, boxIn, counted, distinct, signed, withoutEmpty } from "../rows.js";

const MOST_GRIDS = 3;

export async function drawDossier(parent, record, context) {
  if (!record.dossier.length && !record.profiles.length && !record.genes.length) return;
  parent.append(el("h2", {}, "Dossier"));
  const means = trialMeans(record, context);
  const lines = byTrait(record.dossier, (row) => row.trait);
  const count = (keys, noun) => counted(distinct(means.map((row) => JSON.stringify(keys.map((key) => row[key])))).length, noun);
  if (means.length) {
    const trials = count(["institute", "season", "trial", "location"], "trial");
    const located = means.some((row) => row.location) ? ` and ${count(["location"], "location")}` : "";
    note(parent, `${record.name} has grown in ${trials}, over ${count(["season"], "season")}${located}.`);
  }
  const lacking = context.asked.filter(([, traits]) => !lines.some((row) => traits.includes(row.trait)));
  if (lacking.length) note(parent, `Not measured on this clone: ${lacking.map(([quantity]) => quantity).join(", ")}.`, { caution: true });
  const genes = record.genes.map((row) => `${row.gene}, ${row.copies} ${row.copies === 1 ? "copy" : "copies"}${row.is_imputed ? " (imputed)" : ""}`);
  if (genes.length) note(parent, `Known genes: ${genes.join("; ")}.`);
  const goals = lines.filter((row) => context.asked.some(([, traits]) => traits.includes(row.trait)));
  const least = Math.max(2, ...goals.map((row) => row.n_trials / 2));
  await Promise.all([
    record.profiles.length && drawProfiles(boxIn(parent), record.profiles),
    lines.length && drawRecord(boxIn(parent), goals.length ? goals : lines),
    ...goals.filter((row) => row.n_trials >= least).slice(0, MOST_GRIDS).map((line) => drawGrid(boxIn(parent), line, means)),
  ]);
}

function drawProfiles(parent, scores) {
  const ordered = scores.toSorted((a, b) => a.profile.localeCompare(b.profile) || b.is_essential - a.is_essential);
  const rows = ordered.map(({ profile, trait, requirement, is_essential, best_check, target, predicted, percent_of_check, p_meets, verdict }) =>
    ({
      trait, requirement, verdict, p_meets, essential: is_essential,
      predicted: verdict === "unknown" ? null : predicted,
      target,
      percent_of_check: verdict === "unknown" ? null : percent_of_check,
      best_check,
      profile,
    }));
  const caption = "The verdicts come from the predicted values. If the clone has no plots of a trait, the verdict is unknown.";
  return table(parent, { name: "profiles", title: "Against the product profiles", rows: withoutEmpty(rows), caption, cells: { percent_of_check: percent } });
}

function drawRecord(parent, lines) {
  const hasSeveral = distinct(lines.map((row) => row.institute)).length > 1;
  const rows = lines.map((row) => ({
    trait: row.trait,
    institute: hasSeveral ? row.institute : null,
    trials: row.n_trials,
    mean: row.mean,
    best_check: row.best_check,
    percent_of_check: row.percent_of_check,
    difference: row.difference,
    standard_error: row.difference_se,
    trials_won: row.best_check === null ? null : `${row.n_won} of ${row.n_compared}`,
    response_to_good_fields: row.slope,
    instability: row.instability,
  }));
  const caption = "These figures come only from its own plots. It is compared with the check only in the trials in which both grew.";
  const cells = { percent_of_check: percent, difference: (value) => signed(value) };
  return table(parent, { name: "dossier", title: "Against the best check", rows: withoutEmpty(rows), caption, cells });
}

/** One trait's means, with a row for each location and a column for each season. */
function drawGrid(parent, line, means) {
  const own = means.filter((row) => row.trait === line.trait && row.institute === line.institute);
  const seasons = distinct(own.map((row) => row.season)).sort();
  const isPercent = line.percent_of_check !== null;
  const decimals = Math.abs(line.mean) >= 10 ? 1 : Math.abs(line.mean) >= 0.1 ? 2 : undefined;
  const cell = (rows) => {
    const compared = rows.filter((row) => row.of_best_check !== null);
    const [ours, theirs] = ["mean", "of_best_check"].map((key) => average(compared.map((row) => row[key])));
    const against = !compared.length || (isPercent && theirs <= 0) ? "" : ` (${isPercent ? percent((100 * ours) / theirs) : signed(ours - theirs, decimals)})`;
    return el("td", {}, number(average(rows.map((row) => row.mean)), decimals) + against);
  };
  const row = (label, rows) => el("tr", {}, el("th", { scope: "row" }, label),
    seasons.map((season) => cell(rows.filter((mean) => mean.season === season))), cell(rows));
  const locations = [...Map.groupBy(own, (mean) => mean.location || mean.trial)].sort(([a], [b]) => a.localeCompare(b));
  const title = `${withUnit(line.trait)} by location and season`;
  const against = line.best_check ? ` In brackets: ${isPercent ? "as a percentage of" : "the difference from"} the check ${line.best_check}, in the trials in which both grew.` : "";
  parent.className = "dossier-grid";
  parent.append(el("h3", {}, title), el("p", { className: "small" }, `Its adjusted means in ${line.institute}'s trials.${against}`),
    el("table", { "aria-label": title },
      el("thead", {}, el("tr", {}, ["location", ...seasons, "all"].map((name) => el("th", { scope: "col" }, name)))),
      el("tbody", {}, locations.map(([location, rows]) => row(location, rows)), row("all", own))));
}

function percent(value) {
  return value === null ? "" : `${number(value, 0)} %`;
}
