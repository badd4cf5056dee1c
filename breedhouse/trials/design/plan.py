"""From entries and settings to the plots of every location."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.trials.design.blocks import DesignError, Replicates, blocks_by_trial
from breedhouse.trials.design.efficiency import efficiency
from breedhouse.trials.design.layout import positions, spread
from breedhouse.trials.design.options import DesignOptions, compact

MAX_DESIGN_PLOTS = 100_000


@dataclass(frozen=True)
class FieldPlan:
    plots: pd.DataFrame
    """Trial, plot, location, rep, block, row, col, clone, is_check and plot_name."""
    efficiency: float
    """The average efficiency factor of a trial. All locations have the same."""
    efficiency_bound: float


def field_plan(name: str, entries: Collection[str], checks: Collection[str], options: DesignOptions) -> FieldPlan:
    """The plan follows from the clones' names, whatever their order, and from the settings."""
    checks = sorted(set(checks))
    entries = sorted(set(entries) - set(checks))
    if len(entries) < 2:
        raise DesignError(f"A trial needs at least 2 entries besides its checks, and there are {len(entries)}.")
    clones = np.array([*entries, *checks], object)
    source: list[object] = [options.seed, options.season, entries, checks]
    blocks = blocks_by_trial(len(entries), len(checks), options, _generator(source))
    trials = []
    for location, replicates in zip(options.locations or [None], blocks, strict=False):
        plots = _planted(replicates, options, _generator([*source, location]))
        if (total := len(plots) * len(options.locations)) > MAX_DESIGN_PLOTS:
            cause = f"The design would have {total:,} plots, and the limit is {MAX_DESIGN_PLOTS:,}"
            raise DesignError(f"{cause}. Split the locations among several designs.")
        trial = f"{name}_{compact(location)}" if location else name
        trials.append(plots.assign(trial=trial, location=location))
    first = trials[0]
    factor, bound = efficiency(first["entry"].to_numpy(), first["block"].to_numpy() - 1, n_reps=first["rep"].max())
    plots = pd.concat(trials, ignore_index=True)
    entry = plots.pop("entry").to_numpy()
    plot_names = plots["trial"] + "_" + plots["plot"].astype(str)
    return FieldPlan(
        plots.assign(clone=clones[entry], is_check=entry >= len(entries), plot_name=plot_names), factor, bound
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
