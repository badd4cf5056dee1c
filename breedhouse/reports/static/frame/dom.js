// Small pieces of a page. Data only ever reaches the page as text nodes.
import { address } from "./address.js";
import { prose, term } from "./terms.js";

/** An element. A key with a hyphen is an attribute, any other a property. Children that are null or false are skipped. */
export function el(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (value === undefined) continue;
    if (key.includes("-") || key === "role") made.setAttribute(key, value);
    else made[key] = value;
  }
  made.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

/** A long name as nodes, which may wrap after each underscore or slash. `F_ST` stays whole. */
export function breakable(name) {
  return name.split(/(?<=\w{3}[_/])/).flatMap((part) => [el("wbr"), part]).slice(1);
}

const NUMBER_FORMATS = [];

/** By default with as many decimals as suit its size. */
export function number(value, decimals) {
  if (value === null || value === undefined || Number.isNaN(value)) return "";
  const size = Math.abs(value);
  decimals ??= Number.isInteger(value) || size >= 1000 ? 0 : size >= 100 ? 1 : size >= 0.1 ? 2 : smallDecimals(size);
  NUMBER_FORMATS[decimals] ??= new Intl.NumberFormat("en", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: "negative",
  });
  return NUMBER_FORMATS[decimals].format(value);
}

/** Enough for two digits of a number under 1. Under a millionth it is taken for a rounding error. */
export function smallDecimals(size) {
  return size < 1e-6 ? 3 : Math.max(3, 1 - Math.floor(Math.log10(size)));
}

/** A number as it was typed, with a decimal point or comma. NaN if it is none, or if it may mean thousands, as `1,250`. */
export function typedNumber(text) {
  const compact = text.trim().replace("−", "-");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(compact)) return NaN;
  return /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(compact) ? Number(compact.replace(",", ".")) : NaN;
}

/** Compares names as people do: 9 before 10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

export function cloneLink(name) {
  return el("a", { href: address("clone", { name }), className: "name" }, name);
}

export function trialLink(name, institute, more = {}) {
  return el("a", { href: address("trial", { institute, name, ...more }), className: "name" }, name);
}

/** A word such as `advance` or `weak`, with a colour and a sign that say the same. */
export function badge(word, tone) {
  return el("span", { className: `badge ${tone}` }, word);
}

export function note(parent, text, { caution = false } = {}) {
  return parent.appendChild(el("p", { className: caution ? "caution" : "" }, prose(text)));
}

export function tiles(parent, values) {
  const tile = ([label, value]) =>
    el("div", {}, el("b", {}, typeof value === "number" ? number(value) : value), term(label));
  return parent.appendChild(el("div", { className: "tiles" }, Object.entries(values).map(tile)));
}

export function save(filename, blob) {
  const link = el("a", { download: filename, href: URL.createObjectURL(blob) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
