// Finds clones by any of their names, and trials. Letter case, accents, punctuation and leading zeros do not count.
import { data, once } from "../frame/chunks.js";

/** How close a name is to the text, the closest first. */
const [EXACT, SAME_LETTERS, SAME_NUMBERS, BEGINS, HOLDS, SAME_ENDING, ALIKE] = Array(7).keys();
const LEAST_LIKENESS = 0.5;
const MOST_ALIKE = 10;

/** `key` has a name's letters and digits. `short` also lacks leading zeros, so that `BGM-447` finds `BGM0447`. */
function keysOf(text) {
  const lower = text.normalize("NFKD").toLowerCase();
  const bare = (own) => own.replace(/[^\p{L}\p{N}]+/gu, "") || own.trim();
  return { key: bare(lower), short: bare(lower.replace(/(?<!\d)0+(?=\d)/g, "")) };
}

/** Every name that can be looked for, each with its `clone` or its `trial`. */
function searchable() {
  return once("searchable", async () => {
    const [clones, aliases, trials] = await Promise.all(["clones", "aliases", "trials"].map(data));
    const names = [
      ...(clones?.columns.clone ?? []).map((clone) => ({ name: clone, clone })),
      ...(aliases?.rows() ?? []).map(({ alias, clone }) => ({ name: alias, clone })),
      ...(trials?.rows() ?? []).reverse().map((trial) => ({ name: trial.trial, trial })),
    ];
    return names.map((entry) => Object.assign(entry, keysOf(entry.name)));
  });
}

/** A function from an entry to its closeness, or to null. */
function closenessTo(text) {
  const { key, short } = keysOf(text);
  // A prefix is often typed with letters missing, as `TME419` for `TMEB419`. Its number must then be the same.
  const [, letters, digits] = /^(\p{L}+)(\d+)$/u.exec(short) ?? [];
  const abbreviated = letters && new RegExp(`${[...letters].join("\\p{L}*")}\\p{L}*${digits}$`, "u");
  return (entry) => {
    if (entry.name === text) return EXACT;
    if (entry.key === key) return SAME_LETTERS;
    if (entry.short === short) return SAME_NUMBERS;
    if (entry.key.startsWith(key) || entry.short.startsWith(short)) return BEGINS;
    if (entry.key.includes(key)) return HOLDS;
    return abbreviated?.test(entry.short) ? SAME_ENDING : null;
  };
}

/** The names that share most pairs of neighbouring characters with the text (Dice's coefficient): for typing errors. */
function mostAlike(entries, text) {
  const pairsOf = (key) => Array.from(`^${key}`, (first, at) => first + (key[at] ?? "$"));
  const typed = new Set(pairsOf(keysOf(text).short));
  const alike = entries.flatMap((entry) => {
    const pairs = new Set(pairsOf(entry.short));
    const likeness = (2 * [...pairs].filter((pair) => typed.has(pair)).length) / (pairs.size + typed.size);
    return likeness >= LEAST_LIKENESS ? [{ ...entry, closeness: ALIKE, likeness }] : [];
  });
  return alike.sort((a, b) => b.likeness - a.likeness).slice(0, MOST_ALIKE);
}

/** All that match, the closest first, and each clone once. If none does, those with similar names. */
export async function findNames(text, { withTrials = true } = {}) {
  const entries = (await searchable()).filter((entry) => withTrials || entry.clone);
  if (!keysOf(text).key) return [];
  const closenessOf = closenessTo(text);
  const matches = entries.flatMap((entry) => {
    const closeness = closenessOf(entry);
    return closeness === null ? [] : [{ ...entry, closeness }];
  });
  const first = new Map();
  for (const entry of matches.length ? matches.sort((a, b) => a.closeness - b.closeness) : mostAlike(entries, text)) {
    if (!first.has(entry.clone ?? entry)) first.set(entry.clone ?? entry, entry);
  }
  return [...first.values()];
}

/** Whether it is the very name, but for letter case, accents and punctuation. */
export function isSameName(entry) {
  return entry.closeness <= SAME_LETTERS;
}

/** Whether it is only a guess at what was meant. */
export function isSimilar(entry) {
  return entry.closeness >= SAME_ENDING;
}
