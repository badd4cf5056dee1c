"""From entries and settings to the plots of every location."""

import hashlib
import json
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.trials.design.blocks import (
    DesignError,
    Replicates,
    blocks_by_trial,
    blocks_of_sparse_trials,
    plots_in_trial,
    plots_per_entry,
)
from breedhouse.trials.design.efficiency import efficiency
from breedhouse.trials.design.layout import positions, spread
from breedhouse.trials.design.options import DesignOptions, compact
from breedhouse.trials.design.sparse import sparse_allocation

MAX_DESIGN_PLOTS = 100_000


@dataclass(frozen=True)
class FieldPlan:
    plots: pd.DataFrame
    """Trial, plot, location, rep, block, row, col, clone, is_check and plot_name."""
    efficiency: float
    """The average efficiency factor of a trial: the lowest, if the trials differ."""
    efficiency_bound: float


def field_plan(
    name: str,
    entries: Collection[str],
    checks: Collection[str],
    options: DesignOptions,
    *,
    material: Mapping[str, int] | None = None,
    families: Mapping[str, Hashable] | None = None,
) -> FieldPlan:
    """The plan follows from the clones' names, whatever their order, and from the settings.

    `material` is the most plots of each clone that has a limit. An entry with too little for one trial is left out.
    """
    material = material or {}
    checks = sorted(set(checks))
    entries = sorted(set(entries) - set(checks) - set(lacking_material(entries, material, options)))
    if len(entries) < 2:
        which = "that have enough material, " if material else ""
        raise DesignError(f"A trial needs at least 2 entries {which}besides its checks, and there are {len(entries)}.")
    clones = np.array([*entries, *checks], object)
    source: list[object] = [options.seed, options.season, entries, checks]
    at_hand = np.array([material.get(entry, MAX_DESIGN_PLOTS) for entry in entries])
    family = pd.factorize(pd.Series([(families or {}).get(entry) for entry in entries]), use_na_sentinel=False)[0]
    blocks = _blocks(at_hand, family, len(checks), options, _generator(source))
    trials = []
    for location, replicates in zip(options.locations or [None], blocks, strict=False):
        plots = _planted(replicates, options, _generator([*source, location]))
        trial = f"{name}_{compact(location)}" if location else name
        trials.append(plots.assign(trial=trial, location=location))
    factor, bound = min(map(_efficiency, {len(trial): trial for trial in reversed(trials)}.values()))
    plots = pd.concat(trials, ignore_index=True)
    entry = plots.pop("entry").to_numpy()
    plot_names = plots["trial"] + "_" + plots["plot"].astype(str)
    plots = plots.assign(clone=clones[entry], is_check=entry >= len(entries), plot_name=plot_names)
    _require_material_of_checks(plots, material)
    return FieldPlan(plots, factor, bound)


def lacking_material(entries: Collection[str], material: Mapping[str, int], options: DesignOptions) -> list[str]:
    """The entries whose material does not fill their plots at even one location."""
    return sorted(entry for entry in entries if material.get(entry, MAX_DESIGN_PLOTS) < plots_per_entry(options))


def _blocks(
    at_hand: np.ndarray, family: np.ndarray, n_checks: int, options: DesignOptions, rng: np.random.Generator
) -> Iterator[Replicates]:
    """Every entry at every location if the budget and the material allow it; else a sparse design."""
    n_entries = len(at_hand)
    n_locations = max(1, len(options.locations))
    plots_for = partial(plots_in_trial, n_checks=n_checks, options=options)
    complete = plots_for(n_entries) * n_locations
    budget = options.max_plots or complete
    if (total := min(complete, budget)) > MAX_DESIGN_PLOTS and n_locations > 1:
        cause = f"The design would have {total:,} plots, and the limit is {MAX_DESIGN_PLOTS:,}"
        raise DesignError(f"{cause}. Set `max_plots`, or split the locations among several designs.")
    if complete <= budget and at_hand.min() >= n_locations * plots_per_entry(options, is_repeated=True):
        return blocks_by_trial(n_entries, n_checks, options, rng)
    most_locations = np.minimum(at_hand // plots_per_entry(options), n_locations)
    is_planted = sparse_allocation(
        most_locations, family, n_locations, plots_for, options.max_plots, rng, has_checks=n_checks > 0
    )
    return blocks_of_sparse_trials(is_planted, at_hand, n_checks, options, rng)


def _efficiency(plots: pd.DataFrame) -> tuple[float, float]:
    entry = plots["entry"].factorize(sort=True)[0]
    return efficiency(entry, plots["block"].to_numpy() - 1, n_reps=plots["rep"].max())


def _require_material_of_checks(plots: pd.DataFrame, material: Mapping[str, int]) -> None:
    for check, needed in plots.loc[plots["is_check"], "clone"].value_counts().sort_index().items():
        if material.get(str(check), needed) < needed:
            raise DesignError(
                f"The check {check} needs {needed:,} plots, and has material for {material[str(check)]:,}. "
                "Name other `checks`, or use fewer `locations` or `reps`."
            )


def _planted(replicates: Replicates, options: DesignOptions, rng: np.random.Generator) -> pd.DataFrame:
    """One trial's plots. Plots and blocks are numbered through the whole trial."""
    blocks = [rng.permutation(block) for replicate in replicates for block in replicate]
    sizes = [len(block) for block in blocks]
    rep = np.repeat(np.arange(len(replicates)), [sum(map(len, replicate)) for replicate in replicates])
    block = np.repeat(np.arange(len(blocks)), sizes)
    row, col = positions(sizes, rows=options.rows, cols=options.cols)
    entry = np.concatenate(blocks)
    if options.kind != "rcbd":  # Complete blocks promise a free randomisation.
        entry = spread(entry, block, row, col, rng)
    places = pd.DataFrame({"plot": np.arange(len(entry)), "rep": rep, "block": block, "row": row, "col": col})
    return (places + 1).assign(entry=entry)


def _generator(source: list[object]) -> np.random.Generator:
    return np.random.default_rng(list(hashlib.sha256(json.dumps(source).encode()).digest()))
