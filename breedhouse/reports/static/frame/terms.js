// Explains a term where it stands: on hover, on focus and on touch. The sentences are in `glossary.toml`.
import { SITE } from "./chunks.js";
import { columnTitle } from "./column_titles.js";
import { el } from "./dom.js";

const MEANINGS = new Map(SITE.terms.map(([name, sentence]) => [termKey(name), sentence]));
/** Terms that mean nothing else in running text, and so are explained there too. */
const TERMS_IN_PROSE = new RegExp(String.raw`(?<![\w/.-])(${[
  "GEBVs?", "BLUPs?", "PEVs?", "[Rr]eliability", "[Cc]oancestry", "[Hh]eritability", "[Bb]reeding values?", "[Cc]lone values?",
  "[Pp]redictive ability", "[Tt]raining sets?", "[Cc]ross-validation", "[Ii]nbreeding", "[Dd]ominance", "[Uu]sefulness",
  "[Rr]eplay", "[Cc]ohorts?", "[Tt]rial weights?", "[Ee]pistasis",
  "[Kk]inship", "[Hh]eterozygosity", "[Gg]enetic correlations?", "[Aa]djusted means?", "PCA", "DAPC", "LD", "MAF", "Fst", "FST",
  "NIRS", "RMSE", "RPD", "GBS", "SNPs?", "IBS", "AUC",
].join("|")})(?![\w/-])`);

function termKey(name) {
  return String(name).toLowerCase().replaceAll("_", " ");
}

/** The sentence for a term or a column, also where it is qualified, as in `female_reliability` or `predicted hcn`. */
export function meaning(name) {
  const key = termKey(name);
  const bare = key.replace(/^(female|male|released|mean|genetic|trusted|n) /, "");
  const ofTrait = /^(predicted|expected)(?= )|over checks$/.exec(key)?.[0];
  return MEANINGS.get(key) ?? MEANINGS.get(bare) ?? MEANINGS.get(ofTrait);
}

/** `text`, with the explanation of `name` if there is one. */
export function term(name, text = columnTitle(name), { isFocusable = true } = {}) {
  if (!meaning(name)) return el("span", {}, text);
  return el("span", { className: "term", "data-term": name, tabIndex: isFocusable ? 0 : undefined }, text);
}

/** A sentence of ours: words between backticks are set as code, and the first use of each term is explained. */
export function prose(text) {
  const seen = new Set();
  const words = (part) => part.split(TERMS_IN_PROSE).map((piece, at) => {
    const name = meaning(piece) ? piece : piece.replace(/s$/, "");
    if (at % 2 === 0 || seen.has(termKey(name))) return piece;
    seen.add(termKey(name));
    return term(name, piece);
  });
  const parts = String(text).split(/`([^`]+)`/);
  return el("span", {}, parts.flatMap((part, at) => (at % 2 ? el("code", {}, term(part, part)) : words(part))));
}

/** A list of terms and their sentences, each sentence once. */
export function termList(names) {
  const bySentence = new Map();
  for (const name of names) {
    if (!bySentence.has(meaning(name))) bySentence.set(meaning(name), columnTitle(name).replace(/^./, (first) => first.toUpperCase()));
  }
  const entries = [...bySentence].sort((a, b) => a[1].localeCompare(b[1]));
  const entry = ([sentence, name]) => el("div", {}, el("dt", {}, name), el("dd", {}, sentence));
  return el("dl", { className: "terms" }, entries.map(entry));
}

{
  const tip = document.getElementById("tip");
  let explained;

  function hide() {
    tip.hidden = true;
    explained?.removeAttribute("aria-describedby");
    explained = null;
  }

  function show({ target }) {
    hide();
    const marked = target.closest?.("[data-term], [data-tip]");
    const sentence = marked && (marked.dataset.tip ?? meaning(marked.dataset.term));
    if (!sentence) return;
    explained = target;
    explained.setAttribute("aria-describedby", "tip");
    tip.textContent = sentence;
    tip.hidden = false;
    const box = marked.getBoundingClientRect();
    const fitsAbove = box.top > tip.offsetHeight + 8;
    tip.style.left = `${Math.max(8, Math.min(box.left, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${fitsAbove ? box.top - tip.offsetHeight - 4 : box.bottom + 4}px`;
  }

  addEventListener("pointerover", show);
  addEventListener("focusin", show);
  addEventListener("hashchange", hide);
  addEventListener("wheel", hide, { passive: true });
  addEventListener("touchmove", hide, { passive: true });
  addEventListener("keydown", ({ key }) => key === "Escape" && hide());
}
