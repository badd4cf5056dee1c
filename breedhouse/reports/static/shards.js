// Reads back what `reports/shards.py` wrote.
import { data } from "./frame/chunks.js";

/** The rows of the subject at a place in the directory `name`: by frame, a list of objects. */
export async function subjectAt(name, at) {
  const shard = await data(`${name}/${(await data(name)).columns.shard[at]}`);
  const own = (frame) => {
    const places = frame.columns.at;
    const rows = [];
    for (let row = places.indexOf(at); places[row] === at; row++) rows.push(frame.row(row));
    return rows;
  };
  return Object.fromEntries(Object.entries(shard).map(([label, frame]) => [label, own(frame)]));
}

/** The same by a clone's name; null if the directory does not have it. */
export async function subjectNamed(name, clone) {
  const at = (await data(name))?.columns.clone.indexOf(clone) ?? -1;
  return at < 0 ? null : subjectAt(name, at);
}
