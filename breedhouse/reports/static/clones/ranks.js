// A clone's rank in each release, and why it has moved since the last.
import { markedTrialLink } from "./in_trials.js";
import { cloneContext } from "./records.js";
import { data } from "../frame/chunks.js";
import { el, number } from "../frame/dom.js";
import { byTrait, choice } from "../frame/menus.js";
import { table } from "../frame/tables.js";
import { boxIn, chartIn, counted, distinct, signed, withoutEmpty } from "../rows.js";
import { subjectNamed } from "../shards.js";
import { trialAddress } from "../trials/records.js";

export async function drawRankHistory(parent, record, places) {
  const context = await data("rank_context");
  const history = context && (await subjectNamed("ranks", record.name));
  if (!history) return;
  const releases = context.releases.columns.release;
  const rankings = new Map([
    ...places.map((place) => [`${place.index_name} (${place.training})`, () => indexStory(place, history, context)]),
    ...byTrait(record.merit, (row) => row.trait).map((row) => [row.trait, () => traitStory(row, history, context)]),
  ]);
  if (!rankings.size) return;
  const { traits } = await cloneContext();
  await choice(boxIn(parent, `Since release ${releases.at(-1)}`), "ranking", [...rankings.keys()], async (box, label) => {
    const story = rankings.get(label)();
    const ranks = [...releases.map((release) => ({ release, rank: story.rankIn(release) })), { release: "today", rank: story.rank }];
    const trials = story.trials(traits);
    box.append(el("p", { className: "moved" }, [rankSentence(ranks), ...story.sentences, ...causeSentences(story, trials, history, context)].join(" ")));
    if (ranks.filter((row) => row.rank !== null).length > 1) chartIn(box, ranksSpec(ranks), "Its rank in each release", { wide: ranks.length > 6 });
    const cells = Object.fromEntries(["index_change", "from_weight", "places_gained", "surprise", "moved_it_by"].map((name) => [name, (value) => signed(value)]));
    cells.trial = markedTrialLink(record.name);
    await Promise.all([
      story.traits.length && table(box, { name: "by_trait", title: "Why it moved, by trait", rows: story.traits, cells }),
      trials.length && table(box, { name: "by_trial", title: "Why it moved, by new trial", rows: withoutEmpty(trials), cells }),
    ]);
  });
}

function indexStory(place, history, context) {
  const isOwn = (row) => row.index_name === place.index_name && row.training === place.training;
  const released = history.indices.filter(isOwn);
  const last = released.find((row) => row.release === context.releases.columns.release.at(-1));
  const traits = history.by_trait.filter(isOwn).sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  const others = history.newcomers.find(isOwn);
  const model = context.model_changes.rows().find(isOwn);
  const sentences = [
    context.settings.rows().find((row) => row.index_name === place.index_name)?.sentence,
    last?.left_out && `The release left it out: ${last.left_out}.`,
    place.left_out && `Today it is left out: ${place.left_out}.`,
    traits[0]?.places && `The largest change is in ${traits[0].trait}, which ${traits[0].places > 0 ? "gained" : "cost"} it ${counted(Math.abs(traits[0].places), "place")}.`,
    others?.n_came && `Of the clones above it today, ${number(others.n_came)} had no rank in the release.`,
    others?.n_left && `Of those above it then, ${number(others.n_left)} have none today.`,
    model && `The model has changed, from ${model.model_change}. This can change ranks, even without new data.`,
  ];
  return {
    rank: place.rank,
    traitNames: context.terms.rows().filter(isOwn).map((term) => term.trait),
    rankIn: (release) => released.find((row) => row.release === release)?.rank ?? null,
    sentences: sentences.filter(Boolean),
    traits: traits.map(({ trait, released_value, breeding_value, change, from_weight, places }) =>
      ({ trait, released_breeding_value: released_value, breeding_value, index_change: change, from_weight, places_gained: places })),
    trials: () => context.terms.rows().filter(isOwn)
      .flatMap((term) => newTrials(history, term.trait, term.model_training, term.coefficient))
      .sort((a, b) => Math.abs(b.index_change) - Math.abs(a.index_change)),
  };
}

function traitStory(merit, history, context) {
  const released = history.traits.filter((row) => row.trait === merit.trait);
  const last = released.find((row) => row.release === context.releases.columns.release.at(-1));
  const sentences = [
    last && `Its breeding value was ${number(last.breeding_value)}, and is ${number(merit.breeding_value)}.`,
    last && last.released_model !== "merit" && `The release used ${last.released_model}. A different model can change ranks, even without new data.`,
  ];
  return {
    rank: merit.parent_rank,
    traitNames: [merit.trait],
    rankIn: (release) => released.find((row) => row.release === release)?.parent_rank ?? null,
    sentences: sentences.filter(Boolean),
    traits: [],
    trials: (traits) => newTrials(history, merit.trait, traits.get(merit.trait).training, null),
  };
}

function newTrials(history, trait, training, coefficient) {
  const own = history.by_trial.filter((row) => row.trait === trait && row.training === training);
  return own.map(({ trial, institute, season, location, n_plots, mean, expected, effect }) => ({
    trial, institute, season, location, trait,
    plots: n_plots,
    release_predicted: expected,
    adjusted_mean: mean,
    surprise: mean - expected,
    moved_it_by: effect,
    index_change: coefficient === null || effect === null ? null : coefficient * effect,
  }));
}

function rankSentence(ranks) {
  const [{ release, rank: then }, { rank: now }] = ranks.slice(-2);
  const was = then === null ? `It had no rank as a parent in release ${release}` : `It ranked ${number(then)} as a parent in release ${release}`;
  return `${was}, and ${now === null ? "has none" : `ranks ${number(now)}`} today.`;
}

function causeSentences(story, trials, history, context) {
  const count = distinct(trials.map(trialAddress)).length;
  const corrected = history.corrected.filter((row) => story.traitNames.includes(row.trait));
  const own = corrected.slice(0, 3).map(({ trait, trial, change, released_mean, mean }) => {
    const means = change === "corrected" ? `: their mean was ${number(released_mean)}, and is ${number(mean)}` : "";
    return `Its plots of ${trait} in ${trial} were ${change}${means}.`;
  });
  if (corrected.length > 3) own.push(`Its plots have changed in ${counted(corrected.length - 3, "more place")}.`);
  if (count) own.push(`It grew in ${counted(count, "new trial")}.`);
  if (own.length) return own;
  return [context.causes ? `Its own plots are the same, but other changes may have moved its values. ${context.causes}` : "Its breeding values rest on the same data as in the release."];
}

function ranksSpec(ranks) {
  return {
    height: 110,
    data: { values: ranks },
    mark: { type: "line", point: { size: 60 } },
    encoding: {
      x: { field: "release", type: "ordinal", sort: null, title: null, axis: { labelAngle: 0, labelOverlap: true } },
      y: { field: "rank", type: "quantitative", scale: { reverse: true, domain: [1, Math.max(5, ...ranks.map((row) => row.rank ?? 1))] }, axis: { tickMinStep: 1 } },
    },
  };
}
