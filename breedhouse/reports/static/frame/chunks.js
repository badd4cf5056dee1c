// The data that the file carries. Nothing is unpacked before it is asked for.

export const SITE = JSON.parse(document.getElementById("site").textContent);

/** A table, by column. */
export class Frame {
  constructor(names, columns) {
    this.names = names;
    this.columns = Object.fromEntries(names.map((name, at) => [name, columns[at]]));
    this.length = columns[0]?.length ?? 0;
  }

  /** From a Frame, or from objects that have the same keys. */
  static of(rows) {
    if (rows instanceof Frame) return rows;
    const names = Object.keys(rows[0] ?? {});
    return new Frame(names, names.map((name) => rows.map((row) => row[name] ?? null)));
  }

  row(at) {
    const row = {};
    for (const name of this.names) row[name] = this.columns[name][at];
    return row;
  }

  rows() {
    return Array.from({ length: this.length }, (_, at) => this.row(at));
  }
}

const FILE_IS_READ = new Promise((resolve) => {
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", resolve);
  else resolve();
});
const UNPACKED = new Map();

export function once(key, make) {
  if (!UNPACKED.has(key)) UNPACKED.set(key, make());
  return UNPACKED.get(key);
}

export function fromBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

function unzipped(script) {
  const stream = new Blob([fromBase64(script.textContent)]).stream();
  return new Response(stream.pipeThrough(new DecompressionStream("gzip"))).text();
}

/** Makes Frames of tables, and of each packed block's number its element within `stored`. */
function revived(value, stored) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value.$frame)) return new Frame(value.$frame, value.columns);
  if (value.$block && "$chunk" in value) {
    return { $block: value.$block, $chunk: stored.querySelector(`[data-part="${value.$chunk}"]`) };
  }
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) value[key] = revived(value[key], stored);
  return value;
}

function unpacked(script) {
  return once(script, async () => revived(JSON.parse(await unzipped(script)), script.parentElement));
}

/** What the `Data` block of that name holds, or null. */
export async function data(name) {
  await FILE_IS_READ;
  const script = document.querySelector(`script[data-chunk="${CSS.escape(name)}"]`);
  return script && unpacked(script);
}

/** A block's fields, whether or not it was packed. */
export async function fieldsOf(given) {
  return given.$chunk ? unpacked(given.$chunk) : given;
}

/** The blocks of a page. The first page is drawn while the browser still reads the rest of the file. */
export async function blocksOf(page) {
  const find = () => document.querySelector(`[data-stored="${CSS.escape(page)}"]`);
  if (!find()?.nextElementSibling) await FILE_IS_READ;
  const stored = find();
  return stored ? once(stored, () => revived(JSON.parse(stored.firstElementChild.textContent), stored)) : [];
}

/** Loads "vega" or "datatables", and gives the module. */
export function library(name) {
  return once(`library ${name}`, async () => {
    await FILE_IS_READ;
    const source = await unzipped(document.querySelector(`script[data-library="${name}"]`));
    return import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  });
}
