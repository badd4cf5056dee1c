// Draws the blocks of `reports/page.py`. Any script may add a kind with `block`.
import { blocksOf, fieldsOf, fromBase64 } from "./chunks.js";
import { el, note, save, tiles } from "./dom.js";
import { choice } from "./menus.js";
import { offer } from "./offers.js";
import { drawListing } from "./tables.js";

const BLOCKS = new Map();

/** `draw(element, fields)` fills an element that is already on the page. */
export function block(kind, draw) {
  BLOCKS.set(kind, draw);
}

export async function drawBlocks(parent, blocks) {
  const drawn = blocks.filter((given) => given.$block !== "Data").map(async (given) => {
    const element = parent.appendChild(el("div", { className: "block", "data-kind": given.$block }));
    const fields = await fieldsOf(given);
    if (element.isConnected) await BLOCKS.get(given.$block)(element, fields);
  });
  await Promise.all(drawn);
}

export async function drawPage(parent, name) {
  await drawBlocks(parent, await blocksOf(name));
}

block("Heading", (element, { text }) => element.append(el("h2", {}, text)));
block("Text", (element, { text, caution }) => note(element, text, { caution }));
block("Tiles", (element, { values }) => tiles(element, values));

block("Links", (element, { targets }) => {
  element.append(...Object.entries(targets).map(([text, href]) => el("a", { href, className: "button" }, text)));
});

block("Download", (element, { label, filename, content }) => {
  const onclick = () => save(filename, new Blob([fromBase64(content)]));
  element.append(el("button", { type: "button", className: "primary", onclick }, label));
});

block("Offer", (element, { place, facts }) => element.append(offer(place, facts) ?? ""));

block("Choice", (element, { label, options }) => {
  const groups = new Map(options);
  return choice(element, label, [...groups.keys()], (box, value) => drawBlocks(box, groups.get(value)));
});

block("Listing", (element, listing) => drawListing(element, listing));
