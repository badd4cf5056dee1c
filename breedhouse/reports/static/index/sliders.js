// The controls of an index: for each trait a weight, two limits, and the response that is expected.
import { breakable, el, number, typedNumber } from "../frame/dom.js";
import { term } from "../frame/terms.js";
import { unitLabel } from "../frame/units.js";
import { indexResponse } from "./ranking.js";
import { counted, signed } from "../rows.js";

const MOST_OPEN_TRAITS = 8;
const FULL_BAR_SDS = 2;

/** `change(param, text)` is called as a control moves. `show(index, ranking)` of the result brings all up to date. */
export function indexControls(parent, traits, index, change) {
  const reach = Math.max(3, ...[...index.weights.values()].map((weight) => Math.ceil(1.5 * Math.abs(weight))));
  const isUsed = (trait) => index.weights.get(trait) || index.atLeast.has(trait) || index.atMost.has(trait);
  const inOrder = [...traits.values()].sort((a, b) => Boolean(isUsed(b.trait)) - Boolean(isUsed(a.trait)));
  const rows = inOrder.map((source) => traitControls(source, reach, change));
  const nOpen = Math.max(MOST_OPEN_TRAITS, inOrder.filter(({ trait }) => isUsed(trait)).length);
  const head = el("div", { className: "slider heads" },
    el("span", {}, "trait"), term("weight"), el("span"), term("at_least"), term("at_most"), term("expected_response", "change in the best 10 %"));
  const least = numberBox("Least reliability", {}, (text) => change("min_reliability", text || "0"));
  parent.append(el("section", { className: "card sliders" },
    head,
    rows.slice(0, nOpen).map((row) => row.element),
    rows.length > nOpen && el("details", {}, el("summary", {}, counted(rows.length - nOpen, "other trait")), rows.slice(nOpen).map((row) => row.element)),
    el("label", { className: "menu" }, el("span", {}, "Leave out clones with a ", term("reliability"), " below"), least)));
  return {
    show(tried, ranking) {
      for (const row of rows) row.show(tried, ranking);
      showNumber(least, tried.minReliability);
    },
  };
}

function traitControls(source, reach, change) {
  const { trait, sd_genetic, direction, predicted } = source;
  const onWeight = (text) => change(`weight.${trait}`, text || "0");
  const slider = el("input", {
    type: "range", min: -reach, max: reach, step: reach > 30 ? 1 : 0.1, "aria-label": `Weight of ${trait}`, oninput: () => onWeight(slider.value),
  });
  const weight = numberBox(`Weight of ${trait} as a number`, {}, onWeight);
  slider.disabled = weight.disabled = !sd_genetic;
  const known = predicted.filter((value) => value !== null);
  const limit = (param, words, extreme) => {
    const placeholder = known.length ? number(known.reduce((one, other) => extreme(one, other))) : "";
    return numberBox(`${trait} ${words}`, { placeholder }, (text) => change(`${param}.${trait}`, text || "none"));
  };
  const atLeast = limit("at_least", "at least", Math.min);
  const atMost = limit("at_most", "at most", Math.max);
  const bar = el("i");
  const words = el("output", { "aria-live": "off" });
  const name = el("span", {}, el("b", {}, breakable(trait)), unitLabel(trait), direction === "lower" && el("div", { className: "small" }, "lower is better"));
  const response = el("span", { className: "response" }, el("span", { className: "bar" }, bar), words);
  return {
    element: el("div", { className: "slider", "data-trait": trait }, name, slider, weight, atLeast, atMost, response),
    show(index, ranking) {
      slider.value = index.weights.get(trait) ?? 0;
      showNumber(weight, index.weights.get(trait) ?? 0);
      showNumber(atLeast, index.atLeast.get(trait));
      showNumber(atMost, index.atMost.get(trait));
      const gain = ranking && sd_genetic ? indexResponse(ranking, source) : NaN;
      const share = Math.max(-1, Math.min(1, gain / sd_genetic / FULL_BAR_SDS)) || 0;
      const isWorse = Boolean(direction) && (direction === "lower" ? -share : share) < -0.005;
      bar.style.cssText = `left: ${50 + 50 * Math.min(0, share)}%; width: ${50 * Math.abs(share)}%`;
      response.classList.toggle("worse", isWorse);
      words.textContent = Number.isNaN(gain) ? "" : `${signed(gain)} (${signed(gain / sd_genetic, 2)} SD)${isWorse ? " worse" : ""}`;
    },
  };
}

/** A box of text, since the browser's own box for numbers drops the comma of `4,2`. */
function numberBox(label, properties, onText) {
  function oninput({ target }) {
    const isEmpty = !target.value.trim();
    const value = typedNumber(target.value);
    target.ariaInvalid = String(!isEmpty && Number.isNaN(value));
    if (target.ariaInvalid === "false") onText(isEmpty ? "" : String(value));
  }

  // Text that is no number must not stay, as if the ranking had used it.
  function onblur({ target }) {
    if (target.ariaInvalid === "true") target.value = target.dataset.used;
    target.ariaInvalid = "false";
  }

  const title = "A number such as 4.2 or 4,2. Do not separate thousands.";
  return el("input", { type: "text", title, autocomplete: "off", "aria-label": label, ...properties, oninput, onblur });
}

/** What is being typed is left alone. */
function showNumber(box, value) {
  box.dataset.used = value === undefined ? "" : Number(value.toPrecision(6));
  if (box !== document.activeElement) box.value = box.dataset.used;
}
