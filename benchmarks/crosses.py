"""The speed of predicting crosses, the embedded phaser beside Beagle, and what errors of phase do to a cross's SD.

python -m benchmarks.crosses [speed] [phase] [large]
"""

import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, measure, show
from breedhouse.formats.genotypes.genetic_map import read_genetic_map
from breedhouse.formats.genotypes.vcf import read_vcf
from breedhouse.formats.genotypes.vcf_phase import read_phase
from breedhouse.genotypes.matrix import Genotypes, hard_calls
from breedhouse.progeny.cohort import cohort_of, phase_from_parents
from breedhouse.progeny.crosses import predict_crosses
from breedhouse.progeny.effects import Effects
from breedhouse.progeny.map_positions import place_markers
from breedhouse.progeny.packing import unpack_phase
from breedhouse.progeny.parents import parents_of
from breedhouse.progeny.phasing import Phaser, phase_clones, random_phase
from breedhouse.simulate.phased import simulate_phased, switch_error
from breedhouse_resources.beagle_phase import beagle_phaser
from tests.sites import SHARED

REAL_CHROMOSOMES = ["10", "15"]
"""Beagle takes a long time over all 18. The embedded phaser's constants were chosen on others."""


@dataclass(frozen=True)
class Case:
    genotypes: Genotypes
    places: pd.DataFrame
    truth: np.ndarray
    known: np.ndarray
    meets_beagle: bool = True


def speed() -> Iterator[Row]:
    cost = measure([sys.executable, "-c", "from benchmarks.crosses import predict_many; predict_many()"])
    work = "20,100 crosses × 13,000 markers × 4 traits, with dominance"
    yield work, f"{cost.output.strip()}; {cost.gib:.2f} GiB", "", None
    is_met = cost.seconds < 30 and cost.gib < 2
    yield "  the whole process, with simulating and phasing", f"{cost.seconds:.1f} s", "30 s, 2 GiB", is_met


def predict_many() -> None:
    made = simulate_phased(seed=1, n_founders=41, n_families=16, n_markers=13000, n_chromosomes=18)
    parents = parents_of(made.genotypes, made.places)
    additive, dominance = np.random.default_rng(1).normal(size=(2, 13000, 4))
    effects = Effects.of(additive, 2 * made.genotypes.frequencies(), dominance, inbreeding_b=-1.0)
    started = _clocks()
    predict_crosses(parents, effects, np.column_stack(np.triu_indices(201, 1)))
    print(_took(started))


def phase() -> Iterator[Row]:
    """Beagle gets the same calls and map. It takes no pedigree, so it is run only where none is given."""
    for label, case in _cases():
        phase_clones(case.genotypes.calls[:100], case.places[:100])  # Loads the compiled code.
        error, seconds, text, found = _phased(phase_clones, case)
        yield f"{label}: embedded", text, "", None
        if (program := shutil.which("beagle")) and case.meets_beagle:
            with tempfile.TemporaryDirectory() as folder:
                peer_error, peer_seconds, text, _ = _phased(beagle_phaser(program, Path(folder)), case)
            is_met = error <= 1.5 * peer_error and seconds < peer_seconds
            yield f"  Beagle; ours is {error / peer_error:.2f} × its error", text, "1.5 ×, faster", is_met
        for name, used in {"embedded": found, "random": random_phase(case.genotypes.calls)}.items():
            yield f"  SD with {name} phase, against the true phase's", _sd_errors(case, used), "", None


def large() -> Iterator[Row]:
    """The candidates are among 1,000 simulated clones. The others are those with their markers shifted, so no kin."""
    made = simulate_phased(seed=3, n_founders=100, n_families=90, n_markers=61000, n_chromosomes=18)
    clones = np.array([f"c{i}" for i in range(23000)], object)
    panel = Genotypes(clones, made.genotypes.markers, np.empty((61000, 23000), np.uint8))
    for copy in range(23):
        panel.calls[:, 1000 * copy : 1000 * (copy + 1)] = np.roll(made.genotypes.calls, 997 * copy, axis=0)
    started = _clocks()
    cohort = cohort_of(panel, list(clones[100:900:4]), made.parentage)
    known = phase_from_parents(panel, cohort, made.parentage)
    phase_clones(panel.take(clones=cohort).calls, made.places, known)
    yield "phase 200 candidates of 23,000 clones × 61,000 markers", _took(started), "", None


def _cases() -> Iterator[tuple[str, Case]]:
    for error in (0, 0.01):
        made = simulate_phased(seed=2, n_markers=1600, n_chromosomes=2, error=error)
        label = f"simulated families, 300 × 1,600, {error:.0%} wrong calls"
        case = Case(made.genotypes, made.places, made.phase, np.zeros_like(made.phase))
        yield label, case
        yield (
            f"{label}, with parents",
            replace(case, meets_beagle=False, known=phase_from_parents(made.genotypes, np.arange(300), made.parentage)),
        )
    if (vcf := SHARED / "raw/nrcri/DCas20_5440_WA_REFimputedAndFiltered.vcf.gz").exists():
        genotypes, _ = read_vcf(vcf)
        rows, packed, _ = read_phase(vcf)
        truth = unpack_phase(packed, np.arange(genotypes.n_clones))
        genotypes = genotypes.take(markers=rows)
        truth *= hard_calls(genotypes.calls) == 1
        genetic_map, _, _ = read_genetic_map(SHARED / "raw/cassava_cM_pred.v6.allchr.txt.gz")
        for is_used in (genotypes.markers["chrom"].isin(REAL_CHROMOSOMES).to_numpy(), np.ones(len(rows), bool)):
            part = genotypes.take(markers=is_used)
            places = place_markers(part.markers, genetic_map)
            case = Case(part, places, truth[is_used], np.zeros_like(truth[is_used]), meets_beagle=not is_used.all())
            yield f"NRCRI's phased calls, {part.n_clones} × {part.n_markers:,}", case


def _phased(phaser: Phaser, case: Case) -> tuple[float, float, str, np.ndarray]:
    started = _clocks()
    found = phaser(case.genotypes.calls, case.places, case.known)
    seconds = time.perf_counter() - started[0]
    took = _took(started)
    error = switch_error(found, case.truth, case.places)
    return error, seconds, f"{error:.2%} switches; {took}", found


def _sd_errors(case: Case, used: np.ndarray) -> str:
    """Over 2,000 random crosses and 4 traits. Effects are ridge estimates, so they follow LD as real ones do."""
    rng = np.random.default_rng(0)
    centre = 2 * case.genotypes.frequencies()
    centred = case.genotypes.dosages() - centre
    loci = rng.choice(len(centre), 200, replace=False)
    values = centred[:, loci] @ rng.normal(size=(200, 4))
    records = values + values.std(axis=0) * rng.normal(size=values.shape)
    kinship = centred @ centred.T
    additive = centred.T @ np.linalg.solve(kinship + kinship.diagonal().mean() * np.eye(len(kinship)), records)
    effects = Effects.of(additive, centre)
    pairs = rng.integers(case.genotypes.n_clones, size=(2000, 2))
    true, found = (
        predict_crosses(parents_of(case.genotypes, case.places, one), effects, pairs).sd for one in (case.truth, used)
    )
    errors = found / true - 1
    r = np.mean([np.corrcoef(found[:, trait], true[:, trait])[0, 1] for trait in range(4)])
    return f"bias {errors.mean():+.1%}, RMS error {np.sqrt(np.mean(errors**2)):.1%}, r = {r:.2f}"


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _took(started: tuple[float, float]) -> str:
    wall, cpu = np.subtract(_clocks(), started)
    return f"{wall:.1f} s ({cpu:.1f} s of CPU)"


if __name__ == "__main__":
    parts = {"speed": speed, "phase": phase, "large": large}
    show([row for name in sys.argv[1:] or parts for row in parts[name]()])
