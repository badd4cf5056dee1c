// What a column's name and values make of its cells.
import { badge, cloneLink, el, number, trialLink } from "./dom.js";
import { prose } from "./terms.js";
import { tickBox } from "./ticks.js";

const CLONE_COLUMNS = new Set([
  "clone", "clone_a", "clone_b", "female", "male", "parent", "likelier_parent", "check", "suggestion", "likely_sample",
]);
export const TONES = new Map([
  ...["advance", "sound", "loaded", "confirmed", "good"].map((word) => [word, "good"]),
  ...["retest", "weak", "warning", "fair"].map((word) => [word, "doubtful"]),
  ...["no signal", "suspect", "refused", "rejected", "failed", "chance"].map((word) => [word, "bad"]),
]);

/** The class of a column's cells, and the function that gives a cell's content from its value and its row. */
export function columnStyle(name, values, { ticks, cells }) {
  const isNumeric = values.some((value) => typeof value === "number");
  const isLong = !isNumeric && values.some((value) => value?.length > 50);
  const plain = isNumeric ? numberCell(name, values) : textCell(name, ticks);
  const content = Object.hasOwn(cells, name) ? cells[name] : (value, row) => (value === null ? "" : plain(value, row));
  return { className: isNumeric ? "number" : isLong ? "long" : "", isNumeric, content };
}

/** One count of decimals for a whole column, so that its digits line up. */
function numberCell(name, values) {
  let largest = 0;
  let areWhole = true;
  for (const value of values) {
    if (typeof value !== "number") continue;
    largest = Math.max(largest, Math.abs(value));
    areWhole &&= Number.isInteger(value);
  }
  if (areWhole && /^(season|year|cohort|plot|line|.*_year)$/.test(name)) return String;
  if (name === "cross") return (value, row) => el("span", { className: "ticked" }, signs(row), String(value));
  const isShare = name.endsWith("reliability") && largest <= 1;
  const isRough = /(ability|^accuracy|^p_beats_checks|^p_top|^h2)$/.test(name);
  const decimals = isShare || isRough ? 2 : areWhole || largest >= 1000 ? 0 : largest >= 100 ? 1 : largest >= 2 ? 2 : 3;
  const showsTiny = largest < 0.01 || /^(p|q|p_value|q_value|.*_p)$/.test(name);
  return (value) => {
    if (typeof value !== "number") return String(value);
    if (showsTiny && value && Math.abs(value) < 0.0005) return value.toExponential(1);
    if (!isShare) return number(value, decimals);
    return el("span", { className: "share", style: `--share: ${Math.max(0, value)}` }, number(value, decimals));
  };
}

function textCell(name, ticks) {
  if (name === "clone" && ticks) return cloneCell;
  if (CLONE_COLUMNS.has(name)) return (value) => (typeof value === "string" ? cloneLink(value) : cellText(value));
  if (name === "same_as") return (value) => el("span", {}, value.split(/(, |; | = )/).map(linkAmongText));
  if (name === "trial") {
    return (value, row) => trialLink(value, row.institute, { season: row.season, location: row.location, trait: row.trait });
  }
  if (["decision", "verdict", "status", "level", "grade"].includes(name)) return (value) => badge(value, TONES.get(value) ?? "");
  if (["message", "reason", "why", "caution", "left_out", "advice", "example"].includes(name)) return prose;
  return cellText;
}

function cloneCell(clone, row) {
  return el("span", { className: "ticked" }, tickBox(clone), cloneLink(clone), signs(row));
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
