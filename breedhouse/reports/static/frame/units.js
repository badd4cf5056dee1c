// The traits' units, which stand beside a trait's name wherever its values do.
import { SITE } from "./chunks.js";
import { el } from "./dom.js";

const UNITS = new Map(SITE.units);

/** Null where it is not known. */
export function unitOf(trait) {
  return UNITS.get(trait) ?? null;
}

/** `text`, and in brackets the trait's unit if it has one. */
export function withUnit(text, trait = text) {
  return unitOf(trait) ? `${text} (${unitOf(trait)})` : text;
}

/** The unit as an element that follows a name, or null. */
export function unitLabel(trait) {
  return unitOf(trait) && el("span", { className: "unit" }, " ", el("span", {}, `(${unitOf(trait)})`));
}

/** The trait whose values a column holds, as `hcn`, `predicted hcn`, `hcn over checks` and `hcn <= 5` do. */
export function traitOfColumn(name) {
  return UNITS.has(name) ? name : name.replace(/^(predicted|expected) | over checks$| [<>]= [^%]*$/, "");
}
