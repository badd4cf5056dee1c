// A clone's pedigree, progeny, duplicates and passport, and its place among the others by DNA.
import { data } from "../frame/chunks.js";
import { badge, cloneLink, el, number } from "../frame/dom.js";
import { table } from "../frame/tables.js";
import { boxIn, chartIn, withoutEmpty } from "../rows.js";
import { subjectNamed } from "../shards.js";

export async function drawCloneFamily(parent, record) {
  const { name, ancestors, progeny, duplicates, passport, places } = record;
  if (![ancestors, progeny, duplicates, passport, places].some((rows) => rows.length)) return;
  parent.append(el("h2", {}, "Family and DNA"));
  const cards = [
    ancestors.length > 0 && el("section", { className: "card" }, el("h3", {}, "Pedigree"), pedigreeTree(ancestors)),
    passport.length > 0 && el("section", { className: "card" }, el("h3", {}, "Passport"), passportList(passport)),
  ];
  parent.append(el("div", { className: "grid" }, cards));
  const children = progeny.map(({ child, other_parent, status }) => ({ clone: child, other_parent, status }));
  const twins = duplicates.map(({ duplicate, ibs, n_markers }) => ({ clone: duplicate, ibs, markers: n_markers }));
  const cells = { other_parent: (other) => (other === null ? "" : cloneLink(other)) };
  const caption = `The status says whether the genotypes confirm that ${name} is the parent.`;
  await Promise.all([
    drawPlaceInPca(boxIn(parent), record),
    children.length && table(parent, { name: "progeny", title: `Progeny of ${name}`, rows: withoutEmpty(children), cells, caption }),
    twins.length && table(parent, { name: "duplicates", title: "Its likely duplicates", rows: twins }),
  ]);
}

function pedigreeTree(ancestors) {
  const branch = (side) => {
    const parents = ancestors.filter((row) => (row.side ?? null) === side);
    return parents.length > 0 && el("ul", {}, parents.map((row) => el("li", {}, ancestorLabel(row), side === null && branch(row.role))));
  };
  return el("div", { className: "pedigree" }, branch(null));
}

function ancestorLabel({ role, parent, status, likelier_parent }) {
  const verdict = { confirmed: ["DNA agrees", "good"], rejected: ["DNA rejects it", "bad"] }[status];
  return el("div", {},
    el("span", { className: "small" }, role),
    cloneLink(parent),
    verdict && badge(...verdict),
    likelier_parent && el("span", { className: "small" }, "more likely: ", cloneLink(likelier_parent)));
}

function passportList(passport) {
  const entries = passport.flatMap((row) => [el("dt", {}, row.attribute.replaceAll("_", " ")), el("dd", {}, row.value)]);
  return el("dl", { className: "passport" }, entries);
}

async function drawPlaceInPca(parent, record) {
  const place = record.places.find((row) => row.panel === "joint") ?? record.places[0];
  if (!place) return;
  const { clones, shares, n_clones } = await data(`pca/${place.panel}`);
  const kin = await Promise.all(record.ancestors.filter((row) => !row.side).map(async ({ role, parent: clone }) => {
    const own = (await subjectNamed("clones", clone))?.places.find((row) => row.panel === place.panel);
    return own && markedPlace(own, clone, role);
  }));
  const marked = [...kin.filter(Boolean), markedPlace(place, record.name, "this clone")];
  const axis = (at) => ({
    field: `pc${at + 1}`, type: "quantitative", title: `PC${at + 1} (${number(100 * shares[at], 1)} %)`, axis: { grid: false },
  });
  const who = { field: "who", type: "nominal", scale: { domain: marked.map((row) => row.who).reverse() }, title: null };
  const others = clones.rows().filter((row) => !marked.some((own) => own.clone === row.clone));
  const spec = {
    height: 300,
    data: { values: others },
    encoding: { x: axis(0), y: axis(1) },
    layer: [
      { mark: { type: "point", filled: true, size: 18, color: "#a3aba7" } },
      { data: { values: marked }, mark: { type: "point", filled: true, size: 170, opacity: 1, stroke: "white" }, encoding: { color: who, shape: who } },
    ],
  };
  const caption = "Clones that are close together have similar DNA."
    + (place.cluster ? ` It is in cluster ${place.cluster}.` : "")
    + (clones.length < n_clones ? ` The grey dots are a sample of the ${number(n_clones)} clones.` : "");
  chartIn(parent, spec, `Its position among the genotyped clones (PCA, ${place.panel})`, { caption, wide: true });
}

function markedPlace({ pc1, pc2, cluster }, clone, who) {
  return { clone, who, pc1, pc2, cluster };
}
