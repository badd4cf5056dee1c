// Draws Vega-Lite charts, each when it first has a width: that is, when its page or its menu's choice is shown.
import { followKeys, followPointer } from "./hover.js";
import { chartTheme, withLegendsOnTop, withRoomForNames } from "./theme.js";
import { block } from "../frame/blocks.js";
import { library } from "../frame/chunks.js";
import { breakable, el, save } from "../frame/dom.js";
import { fullTitle } from "../frame/menus.js";
import { meaning, prose, term } from "../frame/terms.js";
import { onLeave, whileBusy } from "../frame/views.js";

const NARROW = 400; // Pixels.
const TALLEST_ON_A_SHEET = 720; // A taller chart would be too small on one sheet, so it is printed on several.

export let chartQueue = Promise.resolve();

// Fills `element` with a chart, in place of what it held. `spec` is one view or layers, with its data and no width.
// Gives the figure, whose `data-state` is "waiting", "drawn" or "failed", and whose `view` is Vega's.
export function chart(element, spec, title, { caption = "", wide = false } = {}) {
  element.stopChart?.();
  const heading = fullTitle(element, title, { hasUnit: true });
  const drawing = el("div", { className: "chart-drawing", role: "img", ariaLabel: heading, tabIndex: 0 });
  drawing.style.minHeight = `${Number(spec.height) || 200}px`;
  const saver = (format) =>
    el("button", {
      textContent: format,
      ariaLabel: `Save as ${format}: ${heading}`,
      onclick: () => saveChart(spec, heading, drawing.clientWidth, format),
    });
  const head = el("div", { className: "chart-head" }, el("h3", {}, breakable(heading)), saver("SVG"), saver("PNG"));
  drawing.style.setProperty("--least-width", `${Number(spec.usermeta?.least_width) || 0}px`);
  const words = prose(caption);
  const scroller = el("div", { className: "chart-scroller" }, drawing);
  const hint = el("div", { className: "chart-hint", hidden: true }, "Scroll sideways to see the whole chart.");
  const figure = el("figure", {}, head, scroller, el("figcaption", {}, hint, words, axisTerms(spec, words)));
  figure.dataset.state = "waiting";
  element.classList.add("chart");
  element.classList.toggle("wide", wide);
  element.replaceChildren(figure);

  let drawnWidth = 0;
  async function draw() {
    const width = drawing.clientWidth;
    hint.hidden = width <= scroller.clientWidth;
    if (!width || Math.abs(width - drawnWidth) < 8) return;
    drawnWidth = width;
    try {
      figure.view?.finalize();
      figure.view = await embedChart(drawing, spec, width);
      followPointer(figure.view, drawing);
      followKeys(figure.view, drawing);
      drawing.style.minHeight = "";
      drawing.classList.toggle("fits-a-sheet", drawing.offsetHeight <= TALLEST_ON_A_SHEET);
      figure.dataset.state = "drawn";
    } catch (error) {
      figure.dataset.state = "failed";
      drawing.textContent = `This chart could not be drawn: ${error.message}`;
      console.error(error);
    }
    await new Promise((resume) => setTimeout(resume)); // The browser paints, and answers the reader, between charts.
  }
  const drawInTurn = () => whileBusy(() => (chartQueue = chartQueue.then(draw)));
  const observer = new ResizeObserver(drawInTurn);
  observer.observe(drawing);
  element.stopChart = () => {
    observer.disconnect();
    figure.view?.finalize();
    figure.view = null;
  };
  onLeave(element.stopChart);
  drawInTurn();
  return figure;
}

block("Chart", (element, { title, spec, data: frames, caption, wide }) => {
  const filled = frames.rows
    ? { data: { values: frames.rows() } }
    : { datasets: Object.fromEntries(Object.entries(frames).map(([name, frame]) => [name, frame.rows()])) };
  chart(element, { ...spec, ...filled }, title, { caption, wide });
});

// A drawing cannot explain the terms on its axes, so they stand under it, unless the caption has them.
function axisTerms(spec, caption) {
  const explained = new Set([...caption.querySelectorAll("[data-term]")].map((marked) => meaning(marked.dataset.term)));
  const channels = [spec, ...(spec.layer ?? [])].flatMap(({ encoding = {} }) => [encoding.x, encoding.y, encoding.color]);
  const titled = channels.filter((channel) => channel?.type === "quantitative" && typeof channel.title === "string");
  const fields = new Map(titled.map(({ title, field }) => [title, meaning(title) ? title : field]));
  const terms = [...fields].filter(([, name]) => meaning(name) && !explained.has(meaning(name)));
  return terms.length > 0 && el("div", { className: "chart-terms" }, "Explanation of:", terms.map(([title, name]) => term(name, title)));
}

async function embedChart(element, spec, width) {
  const mostForSvg = 1500; // A canvas is quicker for more marks.
  const letters = width < NARROW ? 20 : 34;
  const fitted = withRoomForNames(width < NARROW ? withLegendsOnTop(spec) : spec, letters);
  const sized = { width, autosize: { type: "fit-x", contains: "padding" }, ...fitted };
  const rows = [spec.data?.values ?? [], ...Object.values(spec.datasets ?? {})];
  const aspect = Number(spec.usermeta?.aspect);
  const keepAspect = (compiled) => ({
    ...compiled,
    signals: [...(compiled.signals ?? []), { name: "height", update: `width * ${aspect}` }],
  });
  await library("vega");
  const { view } = await vegaEmbed(element, sized, {
    mode: "vega-lite",
    config: chartTheme(letters),
    renderer: rows.reduce((count, own) => count + own.length, 0) > mostForSvg ? "canvas" : "svg",
    patch: aspect ? keepAspect : undefined,
    ast: true, // Expressions are interpreted, since the report's security policy forbids eval.
    actions: false,
    tooltip: () => {}, // `followPointer` shows them.
    defaultStyle: false,
  });
  return view;
}

// The file is drawn anew, so that it carries its title.
async function saveChart(spec, title, width, format) {
  const view = await embedChart(el("div", {}), { ...spec, title: { text: title, limit: width - 10, frame: "bounds" } }, width);
  let file;
  if (format === "SVG") {
    file = new Blob([await view.toSVG()], { type: "image/svg+xml" });
  } else {
    const canvas = await view.toCanvas(3);
    file = await new Promise((done) => canvas.toBlob(done));
  }
  view.finalize();
  save(`${title.replace(/[^\p{L}\p{N}]+/gu, "_").replace(/^_|_$/g, "")}.${format.toLowerCase()}`, file);
}
