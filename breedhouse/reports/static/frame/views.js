// Draws the view that the address names.
import { address, here, remember, remembered } from "./address.js";
import { drawPage } from "./blocks.js";
import { SITE } from "./chunks.js";
import { el, note } from "./dom.js";

const VIEWS = new Map();
const LEAVING = [];
let nBusy = 0;

/** `draw(element, params)` draws `#name?…`, in place of the blocks of any page of that name. */
export function view(name, draw) {
  VIEWS.set(name, draw);
}

/** Runs when the view on show goes. */
export function onLeave(cleanUp) {
  LEAVING.push(cleanUp);
}

export function setTitle(title, subtitle = "") {
  document.querySelector("h1").textContent = title;
  document.getElementById("subtitle").replaceChildren(subtitle);
  document.title = `${title} · ${SITE.name}`;
}

/** Marks the page as busy until `work` is done, and says so on the page if it fails. */
export async function whileBusy(work) {
  const main = document.querySelector("main");
  nBusy += 1;
  main.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    const advice = "The report needs a browser of 2023 or later, and the whole file.";
    note(document.getElementById("view"), `This could not be drawn (${error.message}). ${advice}`, { caution: true });
    throw error;
  } finally {
    nBusy -= 1;
    main.ariaBusy = String(nBusy > 0);
  }
}

export function start() {
  const menu = document.getElementById("menu");
  const opener = document.getElementById("open-menu");
  const heading = document.querySelector("h1");
  const links = [...menu.querySelectorAll("a")];
  let shownPage;
  let scrollTimer;

  function openMenu(isOpen) {
    opener.ariaExpanded = String(isOpen);
    document.body.classList.toggle("menu-is-open", isOpen);
    if (isOpen) (menu.querySelector("[aria-current]") ?? links[0])?.focus();
  }

  function markInMenu(page) {
    const current = links.find((link) => link.dataset.to === page);
    for (const link of links) link.ariaCurrent = link === current ? "page" : null;
    if (current?.closest("details")) current.closest("details").open = true;
    const question = current?.parentElement.querySelector(".question, summary");
    document.getElementById("question").textContent = question?.textContent ?? "";
  }

  async function draw(element, page, params) {
    if (VIEWS.has(page)) return VIEWS.get(page)(element, params);
    if (Object.hasOwn(SITE.titles, page)) return drawPage(element, page);
    if (!links.length) {
      setTitle("Nothing to show yet");
      return note(element, "The pages are made at the end of `breedhouse refresh`. Reload this page when the refresh has finished.");
    }
    setTitle("No such page");
    return note(element, "This report has no page at that address. Choose a page from the menu.");
  }

  async function show() {
    const { page, params } = here();
    const scroll = remembered("scroll") ?? 0;
    const element = el("div", { "data-page": page });
    const focusedMenu = page === shownPage && document.activeElement.name;
    const isFirst = shownPage === undefined;
    shownPage = page;
    clearTimeout(scrollTimer);
    for (const cleanUp of LEAVING.splice(0)) cleanUp();
    openMenu(false);
    markInMenu(page);
    setTitle(Object.hasOwn(SITE.titles, page) ? SITE.titles[page] : "");
    document.getElementById("view").replaceChildren(element);
    scrollTo(0, 0);
    if (!isFirst) heading.focus({ preventScroll: true });
    await draw(element, page, params);
    if (!element.isConnected) return;
    if (scroll) scrollTo(0, scroll);
    else if (params.has("at")) element.querySelector(`[data-name="${CSS.escape(params.get("at"))}"]`)?.scrollIntoView();
    if (focusedMenu) element.querySelector(`[name="${CSS.escape(focusedMenu)}"]`)?.focus({ preventScroll: true });
  }

  function rememberScroll() {
    if (!nBusy) remember("scroll", scrollY);
  }

  // The chosen trait and index stay the same from page to page.
  menu.addEventListener("click", ({ target }) => {
    if (!target.dataset.to) return;
    const { params } = here();
    target.href = address(target.dataset.to, { trait: params.get("trait"), index: params.get("index_name") ?? params.get("index") });
    openMenu(false);
  });
  opener.onclick = () => openMenu(opener.ariaExpanded !== "true");
  document.querySelector("main").addEventListener("click", () => openMenu(false));
  menu.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    openMenu(false);
    opener.focus();
  });
  document.getElementById("skip").onclick = () => heading.focus();
  document.getElementById("print").onclick = () => print();
  history.scrollRestoration = "manual";
  addEventListener("scroll", () => {
    clearTimeout(scrollTimer);
    scrollTimer = setTimeout(rememberScroll, 200);
  });
  addEventListener("hashchange", () => whileBusy(show));
  whileBusy(show);
}
