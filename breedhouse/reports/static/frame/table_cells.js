// What a column's name and values make of its cells.
import { data, once } from "./chunks.js";
import { badge, breakable, cloneLink, el, number, smallDecimals, trialLink } from "./dom.js";
import { prose } from "./terms.js";
import { tickBox } from "./ticks.js";
import { unitLabel } from "./units.js";

const CLONE_COLUMNS = new Set([
  "clone", "clone_a", "clone_b", "female", "male", "parent", "likelier_parent", "check", "suggestion", "likely_sample",
]);
export const TONES = new Map([
  ...["advance", "sound", "loaded", "confirmed", "good", "meets"].map((word) => [word, "good"]),
  ...["retest", "weak", "warning", "fair", "unsure"].map((word) => [word, "doubtful"]),
  ...["no signal", "suspect", "refused", "rejected", "failed", "chance", "fails"].map((word) => [word, "bad"]),
]);

/** Columns that say what is wrong, or why. They are never cut short, and stay in sight in a table that is too wide. */
export const EXPLANATIONS = ["message", "reason", "why", "problem", "remedy", "advice", "skipped", "evidence"];
/** Columns of traits and files. Their names wrap, so that the numbers beside them stay in sight. */
const WRAPPED = /^(trait|target|other|other_trait|peak_trait|mostly_by|subject|path|file)$/;
const TWO_DECIMALS = /(ability|correlation|^accuracy|^chance_to_beat_checks|^p_beats_checks|^p_top|^p_meets|^h2|^h2_phenotypic|^slope|^bias)$/;

/** Columns that say what a row's numbers measure. */
const MEASURES = ["trait", "target", "measure"];

/** The class of a column's cells, and the function that gives a cell's content from its value and its row. */
export function columnStyle(name, frame, { ticks, cells }) {
  const values = frame.columns[name];
  const isNumeric = values.some((value) => typeof value === "number");
  const longest = name === "message" ? 0 : 50;
  const isLong = !isNumeric && !WRAPPED.test(name) && values.some((value) => value?.length > longest);
  const plain = isNumeric ? numberCell(name, frame) : textCell(name, ticks);
  const content = Object.hasOwn(cells, name) ? cells[name] : (value, row) => (value === null ? "" : plain(value, row));
  const hasNames = CLONE_COLUMNS.has(name);
  return { className: isNumeric ? "number" : isLong && !hasNames ? "long" : "", isNumeric, hasNames, content };
}

/** The rows of one trait share a count of decimals, so that their digits line up. A small value among large ones gets more. */
function numberCell(name, frame) {
  const measure = MEASURES.find((column) => frame.names.includes(column));
  const largestOf = new Map();
  let areWhole = true;
  frame.columns[name].forEach((value, at) => {
    if (typeof value !== "number") return;
    const own = frame.columns[measure]?.[at];
    largestOf.set(own, Math.max(largestOf.get(own) ?? 0, Math.abs(value)));
    areWhole &&= Number.isInteger(value);
  });
  if (areWhole && /^(season|year|cohort|plot|line|.*_year)$/.test(name)) return String;
  if (name === "cross") return (value, row) => el("span", { className: "ticked" }, signs(row), String(value));
  const isShare = name.endsWith("reliability") && [...largestOf.values()].every((largest) => largest <= 1);
  const isRough = TWO_DECIMALS.test(name);
  const isChance = /^(p|q|p_value|q_value|p_adjusted|.*_p)$/.test(name);
  return (value, row) => {
    if (typeof value !== "number") return String(value);
    if (isShare) return el("span", { className: "share", style: `--share: ${Math.max(0, value)}` }, number(value, 2));
    if (isRough) return number(value, 2);
    if (isChance && value === 0) return "< 1e-300";
    if (areWhole && Number.isInteger(value)) return number(value, 0);
    const size = Math.abs(value);
    const largest = largestOf.get(row[measure]) ?? size;
    if (size && (isChance || largest < 0.01) && size < 0.0005) return value.toExponential(1);
    const shared = largest >= 1000 ? 0 : largest >= 100 ? 1 : largest >= 1 || name === "weight" ? 2 : smallDecimals(largest);
    return number(value, Math.max(shared, size >= 100 || !size ? 0 : size >= 10 ? 1 : 2));
  };
}

function textCell(name, ticks) {
  if (name === "clone" && ticks) return cloneCell;
  if (CLONE_COLUMNS.has(name)) return (value) => (typeof value === "string" ? cloneLink(value) : cellText(value));
  if (name === "file") return (value) => el("span", { "data-tip": value }, value.split("/").at(-1));
  if (WRAPPED.test(name)) return (value) => el("span", { className: `wrapped ${name}` }, breakable(value), unitLabel(value));
  if (name === "same_as") return (value) => el("span", {}, value.split(/(, |; | = )/).map(linkAmongText));
  if (name === "trial") {
    return (value, row) => trialLink(value, row.institute, { season: row.season, location: row.location, trait: row.trait });
  }
  if (/ [<>]= /.test(name)) return scoreCell;
  if (["decision", "proposed", "verdict", "status", "level", "grade"].includes(name)) return (value) => badge(value, TONES.get(value) ?? "");
  if ([...EXPLANATIONS, "caution", "left_out", "example"].includes(name)) return prose;
  return cellText;
}

/** A requirement of a profile: its verdict, and then the value. */
function scoreCell(value) {
  const [verdict, ...rest] = value.split(" ");
  return el("span", {}, badge(verdict, TONES.get(verdict) ?? ""), ` ${rest.join(" ")}`);
}

const SIGNS_OF_NAMES = new Map();

/** Loads the signs that follow a name into the tables that have no columns for them. */
export function loadSigns() {
  return once("signs", async () => (await data("clone_signs"))?.rows().forEach((row) => SIGNS_OF_NAMES.set(row.clone, row)));
}

function cloneCell(clone, { caution, same_as }) {
  const usual = SIGNS_OF_NAMES.get(clone) ?? {};
  const own = signs({ caution: caution ?? usual.caution, same_as: same_as ?? usual.same_as });
  return el("span", { className: "ticked" }, tickBox(clone), cloneLink(clone), own);
}

/** The columns `caution` and `same_as` are often out of sight to the right, so signs stand for them at the left. */
function signs({ caution, same_as }) {
  const sign = (text, tip) => el("span", { className: "sign", role: "img", "aria-label": tip, "data-tip": tip, tabIndex: 0 }, text);
  return [caution ? sign("!", caution) : null, same_as ? sign("=", `Likely duplicates: ${same_as}. Choose only one of a set.`) : null];
}

function linkAmongText(piece, at) {
  return at % 2 ? piece : cloneLink(piece);
}

export function cellText(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return String(value ?? "");
}
