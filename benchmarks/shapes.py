"""Single works on data of other shapes and sizes, each beside its floor or its peer.

python -m benchmarks.shapes WORK...

markers       the size of SoyNAM, with fewer markers than lines: the solver `markers`, and the best of the others
advancement   deciding on ten times the candidates
plink         G from a PLINK file of 8,000 × 30,000, and `plink2 --make-rel`

Times are of the processor, so that other jobs hardly change them. Set OMP_NUM_THREADS=1, as idle threads count too.
"""

import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
from bed_reader import to_bed

from benchmarks.harness import Row, show
from breedhouse import api
from breedhouse.api import load_genotypes
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.mixed import Model, Term, solve
from breedhouse.mixed.solvers import offers
from breedhouse.mixed.solvers.base import Offer
from breedhouse.notebook.decisions import errors_of
from breedhouse.relationships.genomic import Kinship, additive
from breedhouse.selection.advancement.chances import criterion_errors
from breedhouse.selection.advancement.decisions import decide


def cpu_seconds(function: Callable[[], object]) -> float:
    """Of this process and of those that it starts."""
    before = sum(os.times()[:4])
    function()
    return sum(os.times()[:4]) - before


def _model(n_lines: int, n_markers: int, n_trials: int) -> Model:
    """Sets of 35 lines, each set a block in two of every three trials."""
    rng = np.random.default_rng(0)
    kinship = Kinship(additive(Genotypes.from_dosages(2.0 * rng.integers(2, size=(n_lines, n_markers)))))
    line, trial = np.divmod(np.arange(n_lines * n_trials), n_trials)
    is_grown = (line // 35 + trial) % 3 > 0
    line, block = line[is_grown], (line // 35 * n_trials + trial)[is_grown]
    terms = [Term("genetic", line, kinship), Term("environment", block), Term("clone", line)]
    return Model(rng.normal(size=len(line)), terms=terms)


def _fold(model: Model, offer: Offer) -> None:
    solve(model, {term.name: 1.0 for term in model.components}, solver=lambda _: offer.build()).blup("genetic")


def _step(model: Model, offer: Offer) -> None:
    offer.build().likelihood(np.ones(len(model.components)))


def markers(folder: Path) -> Iterator[Row]:
    small, whole = _model(140, 40, 18), _model(5110, 1430, 18)
    for offer in offers(small):  # Loads the compiled code.
        _step(small, offer)
    works = [("a fold of gblup", _fold, whole.without("clone")), ("a first REML step of the scan", _step, whole)]
    for name, work, model in works:
        ranked = sorted(offers(model, 1), key=lambda offer: offer.cost)
        other = next(offer for offer in ranked if not offer.name.startswith("markers"))
        times = [f"{cpu_seconds(partial(work, model, offer)):.2f} s by `{offer.name}`" for offer in (ranked[0], other)]
        yield name, "; ".join(times), "", None


def advancement(folder: Path) -> Iterator[Row]:
    """One fit of 10,000 clones in families, a tenth of them with DNA. The time to solve its equations is left out."""
    rng = np.random.default_rng(0)
    n_clones, n_parents = 10_000, 200
    names = np.array([f"clone {number}" for number in range(n_clones)], object)
    parents = rng.integers(n_parents, size=(n_clones // 20, 2)).repeat(20, axis=0)[n_parents:]
    pedigree = pd.DataFrame(names[parents], columns=["female_parent", "male_parent"]).assign(clone=names[n_parents:])
    dosages = rng.binomial(2, 0.4, (n_parents, 500))
    dosages = np.vstack([dosages, rng.binomial(1, dosages[parents] / 2).sum(axis=1)])
    truth = dosages @ rng.normal(0, 0.06, 500)
    plots = pd.DataFrame({"clone": np.tile(names, 2), "trial": rng.integers(20, size=2 * n_clones).astype(str)})
    plots = plots.assign(rep=1, y=20 + np.tile(truth, 2) + rng.normal(size=len(plots)))
    genotypes = Genotypes.from_dosages(dosages[::10].astype(float), list(names[::10]))
    fit = api.merit(genotypes, plots, ["y"], pedigree=pedigree)
    errors = errors_of(fit)("y")
    terms = pd.DataFrame({"trait": ["y"], "coefficient": 1.0})

    def deciding(n: int) -> None:
        rows = fit.values[fit.values["clone"].isin(names[-n:])].sort_values("clone")
        clones = rows.set_index("clone")[["has_dna", "caution"]].assign(fails="", lacks="", unproven="")
        clones = clones.assign(value=rows["clone_value"].to_numpy(), is_check=np.arange(n) < 4, genotype=clones.index)
        decide(clones, criterion_errors(terms, rows, clones.index[:4], fit.correlations, lambda _: errors), n=n // 5)

    deciding(30)
    for n in (100, 300, 1000):
        few, many = (min(cpu_seconds(partial(deciding, size)) for _ in range(2)) for size in (n, 10 * n))
        measured = f"{few:.2f} s and {many:.2f} s: {many / few:.1f} ×"
        yield f"deciding on {n:,} and {10 * n:,} candidates", measured, "≤ 12 ×", many <= 12 * few


def plink(folder: Path) -> Iterator[Row]:
    n_clones, n_markers, prefix = 8000, 30_000, folder / "panel"
    places = {"chromosome": ["1"] * n_markers, "bp_position": np.arange(n_markers) + 1}
    to_bed(f"{prefix}.bed", np.random.default_rng(0).integers(3, size=(n_markers, n_clones), dtype="int8").T, places)
    ours = cpu_seconds(lambda: Kinship(additive(load_genotypes(f"{prefix}.bed"))).matrix)
    command = ["plink2", "--bfile", prefix, "--out", prefix, "--threads", "1", "--memory", "2500", "--make-rel", "bin"]
    theirs = cpu_seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    yield "G from a PLINK file", f"{ours:.1f} s = {ours / theirs:.2f} × plink2", "≤ 0.4 ×", ours <= 0.4 * theirs


WORKS = {work.__name__: work for work in (markers, advancement, plink)}


@click.command(help=__doc__)
@click.argument("works", nargs=-1, required=True, type=click.Choice(list(WORKS)))
def main(works: tuple[str, ...]) -> None:
    with TemporaryDirectory() as folder:
        show([row for name in works for row in WORKS[name](Path(folder))])


if __name__ == "__main__":
    main()
