// All that the report knows of one clone, and its values against the checks.
import { findNames, isSameName } from "./names.js";
import { data, once } from "../frame/chunks.js";
import { byTrait } from "../frame/menus.js";
import { average, distinct } from "../rows.js";
import { subjectNamed } from "../shards.js";

export const Z_95 = 1.96;

/** By its name or by an alias that only it has; else null. */
export async function cloneRecord(name) {
  const record = await subjectNamed("clones", name);
  if (record) return { ...record, name, about: record.about[0] };
  const found = (await findNames(name, { withTrials: false })).filter(isSameName);
  return found.length === 1 ? cloneRecord(found[0].clone) : null;
}

export function cloneContext() {
  return once("clone context", async () => {
    const { traits, checks, trial_checks, asked, indices, trials } = await data("clone_context");
    return {
      traits: new Map(traits.rows().map((row) => [row.trait, row])),
      checks: checks.rows(),
      trialChecks: trial_checks.rows(),
      indices: indices.rows(),
      asked,
      trials,
    };
  });
}

/** What some clones are measured against: the usual checks of their own trials, or else of their institute's. */
export function standardOf(context, records) {
  const { institute } = records[0].about;
  const grown = new Set(records.flatMap((record) => record.means.map((row) => row.trial)));
  const own = context.trialChecks.filter((row) => grown.has(row.trial));
  const stood = own.length ? own : context.trialChecks.filter((row) => context.trials.columns.institute[row.trial] === institute);
  const byName = [...Map.groupBy(stood, (row) => row.clone)];
  const most = Math.max(...byName.map(([, trials]) => trials.length));
  const names = byName.filter(([, trials]) => trials.length >= most / 2).map(([name]) => name).sort();
  const checks = context.checks.filter((check) => names.includes(check.clone));
  const listed = names.length > 6 ? `${names.slice(0, 5).join(", ")} and ${names.length - 5} more` : names.join(", ");
  return {
    name: names.length ? "the checks" : "the average clone",
    hasChecks: names.length > 0,
    sentence: names.length ? `The checks are those of ${own.length ? "the same" : `${institute}'s`} trials: ${listed}.` : `No check of ${institute} is known.`,
    checksOf: (trait) => checks.filter((check) => check.trait === trait),
  };
}

/** The rows of `merit` that the data say something of, each with its differences from the standard. */
export function valuesAgainst(record, standard) {
  const known = record.merit.filter((row) => row.is_informed);
  return byTrait(known, (row) => row.trait).map((row) => {
    const checks = standard.checksOf(row.trait);
    const over = (column) => {
      if (!standard.hasChecks) return row[column];
      return checks.length ? row[column] - average(checks.map((check) => check[column])) : null;
    };
    return { ...row, over: over("clone_value"), parent_over: over("breeding_value") };
  });
}

/** The ends of the 95 % interval around a value. */
export function likelyRange(value, se) {
  return se === null || value === null ? [null, null] : [value - Z_95 * se, value + Z_95 * se];
}

/** A row per trait, for a table. */
export function valueRows(values, standard) {
  return values.map((row) => {
    const [lowest, highest] = likelyRange(row.predicted, row.clone_se);
    return {
      trait: row.trait,
      predicted: row.predicted,
      lowest_likely: lowest,
      highest_likely: highest,
      class: row.class,
      over_checks: standard.hasChecks ? row.over : null,
      variety_rank: row.variety_rank,
      reliability: row.clone_reliability,
      breeding_value: row.breeding_value,
      parent_rank: row.parent_rank,
      breeding_reliability: row.breeding_reliability,
      plots: row.n_plots,
      trials: row.n_trials,
    };
  });
}

/** Its place in each index, those of the recommended plans first. */
export function indexPlaces(record, context) {
  return context.indices.flatMap((index) => record.indices
    .filter((own) => own.index_name === index.index_name && own.training === index.training)
    .map((own) => ({ ...index, ...own })));
}

/** The first place in each index: that of the plan to use. */
export function mainPlaces(places) {
  return places.filter((place, at) => places.findIndex((other) => other.index_name === place.index_name) === at);
}

/** Its adjusted means, each with the trial that it is from, the latest first. */
export function trialMeans(record, context) {
  const { institute, season, trial, location } = context.trials.columns;
  const means = record.means.map(({ trial: at, trait, n_plots, mean, of_best_check, over_checks, over_trial }) => ({
    trial: trial[at], institute: institute[at], season: season[at], location: location[at], trait, n_plots, mean, of_best_check, over_checks, over_trial,
  }));
  return means.sort((a, b) => (b.season > a.season) - (b.season < a.season));
}

/** Each reason to doubt it, as a sentence. A caution that traits share is given once. */
export function cloneCautions(record) {
  const cautioned = byTrait(record.merit.filter((row) => row.caution), (row) => row.trait);
  const ofTraits = distinct(cautioned.map((row) => row.caution)).map((caution) => {
    const traits = cautioned.filter((row) => row.caution === caution).map((row) => row.trait);
    if (traits.length === record.merit.length) return caution;
    return `${traits.slice(0, 6).join(", ")}${traits.length > 6 ? ` and ${traits.length - 6} more` : ""}: ${caution}`;
  });
  const conflicts = record.conflicts.map((row) =>
    `${row.institute_a} and ${row.institute_b} have different DNA under this name.`);
  return [...conflicts, ...ofTraits];
}
