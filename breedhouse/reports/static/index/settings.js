// An index as the sliders hold it: from the site's settings, from the address, and as lines of TOML.
import { data } from "../frame/chunks.js";
import { byTrait } from "../frame/menus.js";

export const NEW_INDEX = "(a new index)";
const INDEX_PARAMS = { weight: "weights", at_least: "atLeast", at_most: "atMost" };

/** The traits of one training set that the report has values for, each with its columns. */
export async function indexTraits(inputs, training) {
  const sources = inputs.sources.rows().filter((source) => source.training === training && source.chunk);
  const loaded = await Promise.all(byTrait(sources, (source) => source.trait).map(async (source) => {
    const { values, cautions } = await data(source.chunk);
    return [source.trait, { ...source, ...values.columns, cautions }];
  }));
  return new Map(loaded);
}

/** The index of that name as the warehouse has it. A new one weighs the first traits alike, each in its direction. */
export function settledIndex(inputs, name, training, traits) {
  const terms = inputs.terms.rows().filter((term) => term.index_name === name && term.training === training);
  const column = (key) => new Map(terms.filter((term) => term[key] !== null).map((term) => [term.trait, term[key]]));
  const rule = inputs.rules.find((own) => own.index_name === name)
    ?? { desired_gains: [], in_field: [], institutes: [], genes: [], active_only: true };
  const pool = (setting, reason) => {
    const { at, index_name, setting: settings } = inputs.pools.columns;
    const members = new Set(at.filter((_, row) => index_name[row] === name && settings[row] === setting));
    return rule[setting].length ? [{ setting, given: rule[setting], reason, members }] : [];
  };
  const members = new Set(inputs.clones.columns.is_active.flatMap((isActive, at) => (isActive ? [at] : [])));
  const active = rule.active_only && !rule.in_field.length ? [{ reason: "not active", members }] : [];
  // The proposed index of one institute among several keeps to its own clones.
  const isOfOne = rule.is_proposal && training !== "joint" && inputs.sources.columns.training.some((other) => other !== training);
  const own = { setting: "institutes", given: [training], reason: `not of ${training}`, members: new Set(new Map(inputs.members).get(training)) };
  const copies = new Map(inputs.copies.map(([gene, own]) => [gene, own.columns.copies]));
  const first = [...traits.values()].filter((trait) => trait.sd_genetic && trait.direction).slice(0, 3);
  return {
    name: terms.length ? name : "my_index",
    weights: terms.length ? column("weight") : new Map(first.map(({ trait, direction }) => [trait, direction === "lower" ? -1 : 1])),
    atLeast: column("at_least"),
    atMost: column("at_most"),
    minReliability: rule.min_reliability ?? 0,
    desiredGains: new Map(rule.desired_gains),
    pools: [...(isOfOne ? [own] : pool("institutes", `not of ${rule.institutes.join(" or ")}`)), ...pool("in_field", "not in the field"), ...active],
    activeOnly: rule.active_only,
    genes: rule.genes.map(([gene, least]) => ({ gene, least, copies: copies.get(gene) ?? [] })),
  };
}

/** `settled`, with what the address changes: `weight.TRAIT`, `at_least.TRAIT`, `at_most.TRAIT` and `min_reliability`. */
export function triedIndex(settled, traits, params) {
  const index = { ...settled };
  for (const [param, key] of Object.entries(INDEX_PARAMS)) {
    index[key] = new Map(settled[key]);
    for (const [trait, { sd_genetic }] of traits) {
      const given = params.get(`${param}.${trait}`);
      if (given === null || (param === "weight" && !sd_genetic)) continue;
      if (Number.isFinite(parseFloat(given))) index[key].set(trait, parseFloat(given));
      else index[key].delete(trait);
    }
  }
  const least = parseFloat(params.get("min_reliability"));
  if (Number.isFinite(least)) index.minReliability = least;
  // Desired gains stand for their weights only until one of those is moved. The weights are then made fit to write.
  if (settled.desiredGains.size && [...index.weights].some(([trait, weight]) => weight !== (settled.weights.get(trait) ?? 0))) {
    index.desiredGains = new Map();
    index.weights = new Map([...index.weights].map(([trait, weight]) => [trait, Number(weight.toPrecision(3))]));
  }
  return index;
}

/** Why the settings would refuse it, if they would. */
export function indexProblem({ weights, atLeast, atMost, minReliability }) {
  const sizes = [...weights.values()].filter(Boolean).map(Math.abs);
  if (!sizes.length) return "Give at least one trait a weight.";
  if (sizes.some((size) => size < 1e-12 || size > 1e12)) return "Keep the size of each weight between 1e-12 and 1e12.";
  if (minReliability < 0 || minReliability > 1) return "The least reliability must lie between 0 and 1.";
  const crossed = [...atLeast].find(([trait, least]) => least > atMost.get(trait));
  return crossed ? `The lower limit of ${crossed[0]} is above its upper limit, so no clone could pass.` : null;
}

export function indexToml(index) {
  const quoted = (text) => JSON.stringify(text).replaceAll("\x7f", "\\u007f");
  const key = (name) => (/^[A-Za-z0-9_-]+$/.test(name) ? name : quoted(name));
  const inline = (setting, pairs) =>
    pairs.length > 0 && `${setting} = { ${pairs.map(([trait, value]) => `${key(trait)} = ${value}`).join(", ")} }`;
  const lines = [
    `[indices.${key(index.name)}]`,
    inline("desired_gains", [...index.desiredGains]) || inline("weights", [...index.weights].filter(([, weight]) => weight)),
    inline("at_least", [...index.atLeast]),
    inline("at_most", [...index.atMost]),
    inline("genes", index.genes.map(({ gene, least }) => [gene, least])),
    !index.activeOnly && "active_only = false",
    index.minReliability > 0 && `min_reliability = ${index.minReliability}`,
    ...index.pools.filter(({ setting }) => setting).map(({ setting, given }) => `${setting} = [${given.map(quoted).join(", ")}]`),
  ];
  return `${lines.filter(Boolean).join("\n")}\n`;
}
