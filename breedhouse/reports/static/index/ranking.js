// Ranks clones by an index, step for step as `selection_index` and `responses` in `selection/index.py` do.
import { indexReliability } from "./reliability.js";
import { distinct } from "../rows.js";

const BEST_SHARE = 0.1;

/**
 * `traits` maps each trait to its source, with a list per column that has an entry for every clone.
 * `index` has Maps of `weights`, `atLeast` and `atMost`, its `minReliability`, the `pools` that clones must be in,
 * and the `genes` that they must carry.
 */
export function rankClones(nClones, traits, correlations, index) {
  const weighted = [...index.weights].filter(([, weight]) => weight).map(([trait, weight]) => ({ ...traits.get(trait), weight }));
  const limited = distinct([...index.atLeast.keys(), ...index.atMost.keys()]).filter((trait) => !index.weights.get(trait));
  const terms = [...weighted, ...limited.map((trait) => traits.get(trait))];
  const reliability = indexReliability(weighted, correlations);

  const value = new Float64Array(nClones);
  const isListed = new Uint8Array(nClones);
  const isKnown = new Uint8Array(nClones);
  for (const term of weighted) {
    const factor = term.weight / term.sd_genetic;
    for (let at = 0; at < nClones; at++) {
      value[at] += (term.value[at] ?? NaN) * factor;
      if (term.value[at] !== null) isListed[at] = 1;
      if (term.is_ranked[at]) isKnown[at] = 1;
    }
  }

  // Each rule is a reason, and the test of whether it applies to the clone at a place.
  const short = (limit) => Number(limit.toPrecision(6));
  const hasLimit = ({ trait }) => index.atLeast.has(trait) || index.atMost.has(trait);
  const isUnknown = (term, at) => hasLimit(term) && term.model !== "plot_mean" && !term.is_ranked[at];
  const limit = (word, applies) => ([trait, bound]) => {
    const term = traits.get(trait);
    return [`${trait} ${word} ${short(bound)}`, (at) => !isUnknown(term, at) && applies(term.predicted[at] ?? NaN, bound)];
  };
  const least = index.minReliability;
  const stated = least ? value.map((_, at) => reliability(at)) : null;
  const rules = [
    ...weighted.map((term) => [`no GEBV for ${term.trait}`, (at) => term.value[at] === null || isUnknown(term, at)]),
    ...limited.sort().map((trait) => [`no GEBV for ${trait}`, (at) => isUnknown(traits.get(trait), at)]),
    ["there are no data on it", (at) => !isKnown[at] && !Number.isNaN(value[at])],
    ...index.pools.map(({ reason, members }) => [reason, (at) => !members.has(at)]),
    ...[...index.atMost].map(limit("above", (predicted, bound) => predicted > bound)),
    ...[...index.atLeast].map(limit("below", (predicted, bound) => predicted < bound)),
    ...(index.genes ?? []).toSorted((a, b) => (a.gene > b.gene) - (a.gene < b.gene)).flatMap(({ gene, least, copies }) => [
      [least === 1 ? `no copy of ${gene}` : `fewer than ${least} copies of ${gene}`, (at) => (copies[at] ?? least) < least],
      [`no call for ${gene}`, (at) => (copies[at] ?? null) === null],
    ]),
  ];
  if (least) {
    const isRefuted = (at) =>
      stated[at] >= least && weighted.some((term) => term.fails_validation[at]) && reliability(at, { isTrusted: true }) < least;
    rules.push(
      [`reliability below ${short(least)}`, (at) => stated[at] < least],
      [`reliability below ${short(least)} without the traits that fail validation`, isRefuted],
      ["reliability unknown", (at) => Number.isNaN(stated[at]) && !Number.isNaN(value[at])],
    );
  }

  const ranked = [];
  const leftOut = [];
  const onOffer = [];
  const tests = rules.map(([, applies]) => applies);
  for (let at = 0; at < nClones; at++) {
    if (!isListed[at]) continue;
    (tests.some((applies) => applies(at)) ? leftOut : ranked).push(at);
    if (!Number.isNaN(value[at]) && index.pools.every(({ members }) => members.has(at))) onOffer.push(at);
  }
  // Duplicates tie exactly, and then go by name: that is, by their place.
  const largest = Math.max(...weighted.map((term) => Math.abs(term.weight)));
  const merit = value.map((own) => Math.round((own / largest) * 1e9));
  ranked.sort((a, b) => merit[b] - merit[a] || a - b);
  return {
    terms, value, ranked, leftOut, onOffer, reliability,
    best: ranked.slice(0, Math.ceil(BEST_SHARE * onOffer.length)),
    reasons: (at) => rules.filter(([, applies]) => applies(at)).map(([reason]) => reason).join("; ") || null,
    caution: (at) => indexCaution(terms, at),
  };
}

/** How far the best tenth lie above the candidates, in the trait's unit; NaN if either has no values. */
export function indexResponse({ best, onOffer }, { value }) {
  const mean = (places) => {
    let sum = 0;
    let count = 0;
    for (const at of places) {
      if (value[at] === null) continue;
      sum += value[at];
      count += 1;
    }
    return sum / count;
  };
  return mean(best) - mean(onOffer);
}

/** Each caution once, after the traits that have it. */
function indexCaution(terms, at) {
  const having = new Map();
  for (const term of terms) {
    const lacksValue = term.model === "plot_mean" && term.predicted[at] === null;
    const caution = lacksValue ? "No value, so its limit was not applied." : term.cautions[term.caution[at]];
    if (caution) having.set(caution, [...(having.get(caution) ?? []), term.trait]);
  }
  return [...having].map(([caution, traits]) => `${traits.join(", ")}: ${caution}`).join(" ") || null;
}
