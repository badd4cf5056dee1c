// The address holds all that is on show: `#page?menu=value&…`. So Back, reloading and bookmarks need nothing else.
import { SITE } from "./chunks.js";

/** A link to a page. A value may be a list; null and "" are left out. */
export function address(page, values = {}) {
  const query = String(withValues(new URLSearchParams(), values));
  return query ? `#${page}?${query}` : `#${page}`;
}

function withValues(params, values) {
  for (const [key, given] of Object.entries(values)) {
    params.delete(key);
    for (const value of [given].flat()) {
      if (value !== null && value !== undefined && value !== "") params.append(key, value);
    }
  }
  return params;
}

/** The page and the parameters of the present address. */
export function here() {
  const [page, ...query] = location.hash.slice(1).split("?");
  return { page: page || Object.keys(SITE.titles)[0] || "", params: new URLSearchParams(query.join("?")) };
}

/** Changes some parameters without drawing the view again. With `replace`, Back skips the change. */
export function setParams(values, { replace = false } = {}) {
  const { page, params } = here();
  const query = String(withValues(params, values));
  const target = query ? `#${page}?${query}` : `#${page}`;
  if (replace) {
    history.replaceState(history.state, "", target);
  } else {
    history.pushState({ ...history.state, scroll: scrollY }, "", target);
  }
}

/** Keeps a value with this step of the browser's history, for Back and reloading. A bookmark does not have it. */
export function remember(key, value) {
  history.replaceState({ ...history.state, [key]: value }, "");
}

export function remembered(key) {
  return history.state?.[key];
}
