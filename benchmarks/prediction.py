"""GBLUP, cross-validation and LD blocks at the size of Torres, beside their peers.

Run: python -m benchmarks.prediction [fits] [peers] [blocks]

The peers are NumPy's floor and, where they are installed, gaston and rrBLUP in R and `plink1.9`. Each starts from
genotypes in its own form in memory, but for PLINK, which reads a bed file.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_of, show, torres_sized
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.linkage.blocks import block_bounds, ld_blocks
from breedhouse.models.gblup import PREDICTOR as GBLUP
from breedhouse.prediction.training import TrainingSet, trait_plots
from breedhouse.prediction.validation.cross_validation import Split, cross_validate, summarise
from breedhouse.prediction.validation.folds import Splitter
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.simulate.programme import TRAITS
from tests.prediction.plink import as_set, read_blocks, run_blocks, write_bed

R_PEERS = {
    "gaston": "b <- gaston::read.bed.matrix(prefix, verbose = FALSE); gaston::standardize(b) <- 'p'; "
    "fit <- function() gaston::lmm.diago(y, eigenK = eigen(gaston::GRM(b), TRUE), verbose = FALSE)",
    "rrBLUP": "x <- matrix(readBin(paste0(prefix, '.bin'), 'integer', 1e8, 1), length(y)) - 1; "
    "fit <- function() rrBLUP::mixed.solve(y, K = tcrossprod(scale(x, scale = FALSE)) / ncol(x), SE = TRUE)",
}


def joint_data() -> tuple[Genotypes, dict[str, pd.DataFrame]]:
    programme = torres_sized(missing=0)
    first, second = programme.genotypes.values()
    swapped = (first.markers["ref"] != second.markers["ref"]).to_numpy()[:, None]
    calls = np.hstack([first.calls, np.where(swapped, 200 - second.calls, second.calls)])
    panel = Genotypes(np.concatenate([first.clones, second.clones]), first.markers, calls)
    observations = programme.plots.melt(programme.plots.columns.drop(list(TRAITS)), var_name="trait")
    return panel.take(markers=panel.maf() >= 0.05), trait_plots(observations, panel, 30)[0]


def score(panel: Genotypes, plots: dict[str, pd.DataFrame]) -> None:
    """All that a refresh computes for `gebv`: likelihood-ratio tests and marker effects too."""
    training = TrainingSet(panel, plots)
    for trait in plots:
        fitted = GBLUP.fit_trait(training, trait)
        fitted.describe()
        fitted.score(training.grown)


def score_apart(panel: Genotypes, plots: pd.DataFrame) -> None:
    """As the two assets do, each of which forms G and solves the model."""
    variances = GBLUP.fit_trait(TrainingSet(panel, {"y": plots}), "y").describe().variances
    GBLUP.fit(TrainingSet(panel, {"y": plots}), {"y": variances.set_index("term")["variance"].to_dict()}).values("y")


def validate(panel: Genotypes, plots: pd.DataFrame) -> None:
    no_pairs = pd.DataFrame(columns=["panel", "clone_a", "clone_b"], dtype="str")
    folds = Splitter(plots, no_pairs, pd.Series(), ("trial", "rep"), ValidationOptions()).folds("kfold")
    summarise(cross_validate(GBLUP.fit(TrainingSet(panel, {"y": plots})), {"y": Split(plots, folds)})[0], {"y": 0.5})


def in_small_trials(plots: pd.DataFrame, levels: int) -> pd.DataFrame:
    """The same plots, with each trial cut into smaller ones that have effects of their own."""
    rng, parts = np.random.default_rng(0), -(-levels // plots.groupby(["trial", "rep"]).ngroups)
    number = plots.groupby(["trial", "clone"]).ngroup().to_numpy()
    trial = plots["trial"] + "-" + rng.integers(parts, size=number.max() + 1)[number].astype(str)
    return plots.assign(trial=trial, value=plots["value"] + rng.normal(size=len(plots))[trial.factorize()[0]])


def fits(panel: Genotypes, plots: dict[str, pd.DataFrame]) -> Iterator[Row]:
    trait = plots["dry_matter"]
    centred = np.ascontiguousarray(panel.dosages() - 2 * panel.frequencies())
    floor = best_of(3, lambda: np.linalg.eigh(centred @ centred.T))
    yield f"floor: {panel.n_clones:,} clones × {panel.n_markers:,} markers", f"{floor:.2f} s", "", None
    one = best_of(4, lambda: score(panel, {"y": trait}))
    yield (
        f"GEBVs and PEVs, {len(trait):,} plots",
        f"{one:.2f} s = {one / floor:.2f} × floor",
        "≤ 1.5 ×",
        one <= 1.5 * floor,
    )
    apart = best_of(3, lambda: score_apart(panel, trait))
    yield "fitted and scored apart", f"{apart:.2f} s = {apart / floor:.2f} × floor", "", None
    small = in_small_trials(trait, 300)
    many, levels = best_of(3, lambda: score(panel, {"y": small})), small.groupby(["trial", "rep"]).ngroups
    yield (
        f"with {levels} environment levels",
        f"{many:.2f} s = {many / floor:.2f} × floor",
        "≤ 2.5 ×",
        many <= 2.5 * floor,
    )
    folds = best_of(2, lambda: validate(panel, trait))
    yield "ten folds, variances refitted", f"{folds:.2f} s = {folds / one:.1f} × one fit", "≤ 8 ×", folds <= 8 * one
    thinned = {name: rows.drop(index=index) for index, (name, rows) in enumerate(plots.items())}
    for label, traits in {"the same plots": plots, "other plots": thinned}.items():
        further = (best_of(3, lambda traits=traits: score(panel, traits)) - one) / (len(traits) - 1)
        yield f"a further trait on {label}", f"{further:.2f} s = {further / one:.2f} × one fit", "< 1 ×", further < one


def peers(panel: Genotypes, trait: pd.DataFrame, prefix: Path) -> Iterator[Row]:
    one = best_of(3, lambda: score(panel, {"y": trait}))
    means = trait.groupby("clone")["value"].mean().reindex(panel.clones)
    means.fillna(means.mean()).to_csv(f"{prefix}.y", index=False, header=False)
    (panel.calls // 100).tofile(f"{prefix}.bin")
    for name in R_PEERS:
        if seconds := in_r(name, prefix):
            yield f"{name} on clone means", f"{seconds:.2f} s = {seconds / one:.1f} × ours", "> 1 ×", seconds > one
        else:
            yield name, "not installed", "", None


def in_r(package: str, prefix: Path) -> float | None:
    script = (
        f"if (requireNamespace('{package}', quietly = TRUE)) {{ prefix <- commandArgs(TRUE)[1]; "
        f"y <- scan(paste0(prefix, '.y'), quiet = TRUE); {R_PEERS[package]}; "
        "cat(system.time(fit())[['elapsed']]) }"
    )
    if not shutil.which("Rscript"):
        return None
    output = subprocess.run(["Rscript", "-e", script, prefix], stdout=subprocess.PIPE, text=True, check=True).stdout
    return float(output.split()[-1]) if output else None


def blocks(panel: Genotypes, prefix: Path) -> Iterator[Row]:
    """On the simulated map, and with the markers ten times as close, which gives ten times the pairs."""
    close = replace(panel, markers=panel.markers.assign(pos=panel.markers["pos"] // 10 + 1))
    for label, genotypes in {"LD blocks": panel, "LD blocks, dense map": close}.items():
        write_bed(genotypes, prefix)
        ours = best_of(4, lambda genotypes=genotypes: block_bounds(ld_blocks(genotypes)))
        theirs = best_of(4, lambda: run_blocks(prefix))
        expected, found = read_blocks(prefix), as_set(block_bounds(ld_blocks(genotypes)))
        work = f"{label} ({len(expected & found):,} of PLINK's {len(expected):,})"
        yield work, f"{ours:.2f} s = {ours / theirs:.2f} × plink1.9", "≤ 3 ×", ours <= 3 * theirs


def main() -> None:
    panel, plots = joint_data()
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "panel")
        write_bed(panel, prefix)
        parts = {"fits": fits(panel, plots), "peers": peers(panel, plots["dry_matter"], prefix)}
        parts["blocks"] = (
            blocks(panel, prefix) if shutil.which("plink1.9") else iter([("PLINK", "not installed", "", None)])
        )
        for name in sys.argv[1:] or parts:
            show(list(parts[name]))
            sys.stdout.flush()


if __name__ == "__main__":
    main()
