// The line above every served page: a run's progress, why one failed, and the last change with its Undo.
import { el } from "../frame/dom.js";
import { prose } from "../frame/terms.js";
import { attempt, button, problemBox } from "./forms.js";
import { MAY_EDIT, SERVED, ask } from "./server.js";

const POLL_MILLISECONDS = { busy: 700, idle: 3000 };
const JOBS = new Map([["season", "The release"], ["design", "The design"], ["refresh", "The refresh"], ["pull", "The pull"]]);
const running = el("div", { id: "running", role: "status" });
const saved = el("div", { id: "saved", role: "status" });
let timer;
let turn = 0;
let shown;

export function watchTheServer() {
  document.querySelector("main").prepend(el("div", { id: "status" }, running, saved));
  const last = JSON.parse(sessionStorage.getItem("change"));
  sessionStorage.removeItem("change");
  if (last && MAY_EDIT) showChange(last);
  document.addEventListener("visibilitychange", poll);
  poll();
}

/** After changes: says so, and has the results brought up to date. */
export async function refreshAfter(...changes) {
  sessionStorage.removeItem("run");
  sessionStorage.setItem("change", JSON.stringify(changes.at(-1)));
  showChange(changes.at(-1));
  await refresh([...new Set(changes.map((change) => change.file))].join(", "));
}

/** Starts a release or a design. */
export async function startRun(path, name) {
  sessionStorage.setItem("run", (await ask("POST", path, { name })).run);
  await poll();
}

async function refresh(changed) {
  await ask("POST", "refresh", { name: changed }).catch(() => {}); // The change is saved, and the sensor will see it.
  await poll();
}

export async function undo(id) {
  const { change, version } = await ask("POST", `changes/${id}/undo?version=${SERVED.settings}`);
  SERVED.settings = version ?? SERVED.settings;
  await refreshAfter(change);
}

function showChange({ id, title, undoes }) {
  const problem = problemBox();
  const back = button("Undo", () => attempt(back, problem, () => undo(id)));
  saved.replaceChildren(el("p", { className: "notice" }, el("span", {}, `Saved. ${title}.`), !undoes && back), problem);
}

async function poll() {
  clearTimeout(timer);
  const own = ++turn;
  if (document.hidden) return;
  const run = sessionStorage.getItem("run");
  const state = await ask("GET", run ? `state?run=${run}` : "state").catch((error) => ({ lost: error.message }));
  if (own !== turn) return;
  const hasNews = !state.lost && state.results !== SERVED.results;
  // The address holds all that is on show, so only what is half typed could be lost.
  const isEditing = document.querySelector("dialog[open], [data-unsaved]") || document.querySelector(".field input:focus")?.value;
  if (hasNews && !state.is_busy && !isEditing) return location.reload();
  show(state, hasNews);
  timer = setTimeout(poll, POLL_MILLISECONDS[state.is_busy ? "busy" : "idle"]);
}

function show({ lost, is_busy, progress, failure }, hasNews) {
  const kind = JSON.stringify([lost, is_busy, !is_busy && failure, hasNews]);
  running.dataset.state = lost ? "lost" : is_busy ? "busy" : hasNews ? "news" : "idle";
  if (kind !== shown) { // Buttons stay in place while only the progress moves.
    shown = kind;
    const load = hasNews && button("Load the new results", () => location.reload());
    const line = (className, ...children) => running.replaceChildren(el("p", { className }, ...children, load));
    if (lost) line("caution", el("span", {}, prose(lost)));
    else if (is_busy) line("notice", el("progress", { "aria-label": "Progress of the refresh" }), el("span", { "aria-hidden": true }));
    else if (failure) line("caution", ...failureLine(failure));
    else if (hasNews) line("notice", el("span", {}, "There are new results."));
    else running.replaceChildren();
  }
  if (!is_busy) return;
  const bar = running.querySelector("progress");
  if (progress.total) Object.assign(bar, { max: progress.total, value: progress.done });
  bar.nextSibling.textContent = progress.doing ? `Refreshing: step ${progress.done + 1} of ${progress.total}, ${progress.doing}` : "Refreshing";
}

function failureLine({ job, run, message }) {
  const again = () => {
    sessionStorage.removeItem("run");
    refresh("");
  };
  const said = el("span", {}, `${JOBS.get(job) ?? "A run"} failed. `, prose(message));
  return [said, MAY_EDIT && el("a", { href: `dagster/runs/${run}` }, "Its log"), MAY_EDIT && button("Refresh", again)];
}
