"""A breeding programme as it really runs: each year a better cohort, four stages with selection, and untidy trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.simulate.population import Genome, cross, recombination_rates, simulate_founders, simulate_genome
from breedhouse.simulate.programme import N_CHECKS

N_LOCI = 150
N_PARENTS = 12
TYPING_ERRORS = 0.003
"""The share of the values that have one."""


@dataclass(frozen=True)
class Stage:
    name: str
    share_kept: float
    """Of the clones of the stage before."""
    n_locations: int
    n_reps: int
    error: float
    """The SD of a plot's error, over that in the later stages. Early plots are small."""
    block_size: int = 30
    """About so many entries share a block, if each has one plot."""


STAGES = (
    Stage("CET", 1, 1, 1, 1.3),
    Stage("PYT", 0.2, 1, 2, 1.1),
    Stage("AYT", 0.5, 2, 3, 1),
    Stage("UYT", 0.5, 4, 3, 1),
)


@dataclass(frozen=True)
class Trait:
    mean: float
    sd_genetic: float
    sd_error: float
    """Of a plot in the later stages, at the most precise institute."""
    weight: float
    """In the breeder's selection."""
    range_of_trials: float
    """The best trial's mean over the worst's. The spread follows the mean."""
    large_locus: float = 0
    limits: tuple[float, float] = (0, np.inf)


TRAITS = {
    "root_yield": Trait(30, 5, 5.5, weight=1, range_of_trials=3),
    "dry_matter": Trait(33, 2.2, 2.2, weight=0.5, range_of_trials=1.25),
    "hcn": Trait(5.5, 1, 0.8, weight=-0.4, range_of_trials=1.25, large_locus=7, limits=(1, 9)),
}
DOMINANCE, REST, BY_LOCATION, BY_SEASON, BY_TRIAL = 0.2, 0.1, 0.15, 0.15, 0.2
"""Variances, as shares of the additive variance."""

Selector = Callable[[pd.DataFrame, pd.DataFrame, Genotypes], tuple[pd.Series, pd.Series]]
"""From the plots, the pedigree and the DNA so far, each clone's worth as a variety and as a parent."""


@dataclass(frozen=True)
class History:
    genome: Genome
    genotypes: Genotypes
    """Of the clones that were typed."""
    clones: pd.DataFrame
    """By clone: institute, cohort, is_check, and the parents where they are recorded."""
    plots: pd.DataFrame
    breeding_values: pd.DataFrame
    clone_values: pd.DataFrame
    """Clones × traits, as they would show in a trial with the trait's mean."""
    mislabelled: list[str] = field(default_factory=list)

    @property
    def pedigree(self) -> pd.DataFrame:
        return self.clones[["female_parent", "male_parent"]].dropna().reset_index()


def simulate_history(
    seed: int,
    *,
    institutes: Sequence[str] = ("coast", "highland"),
    n_years: int = 8,
    cohort_size: int = 150,
    family_size: int = 10,
    stages: Sequence[Stage] = STAGES,
    has_seedlings: bool = False,
    share_typed: float = 0,
    share_with_pedigree: float = 0,
    n_markers: int = 1200,
    traits: Mapping[str, Trait] = TRAITS,
    has_mislabelled_trial: bool = True,
    first_year: int = 2016,
    select: Selector | None = None,
) -> History:
    """The institutes start from the same founders and share their checks. Each further one has larger errors.

    Clones go on, and become parents, by their means over the trial's mean, unless `select` values them otherwise.
    With `has_seedlings`, one more cohort is bred after the last year, and not grown.
    """
    shares = share_typed, share_with_pedigree
    programme = _Programme(np.random.default_rng(seed), n_markers, traits, shares, stages, family_size)
    programme.add_founders(institutes[0], first_year)
    for year in range(first_year, first_year + n_years + has_seedlings):
        so_far = programme.history()
        worth = (
            (select or programme.by_trial_means)(so_far.plots, so_far.pedigree, so_far.genotypes)
            if programme.plots
            else None
        )
        for number, institute in enumerate(institutes):
            programme.fill_stages(institute, year, cohort_size, worth)
            if year < first_year + n_years:
                programme.grow_trials(institute, year, 1 + 0.4 * min(number, 2))
    return _with_mistakes(programme.random, programme.history(), traits, has_mislabelled_trial)


class _Programme:
    def __init__(
        self,
        random: np.random.Generator,
        n_markers: int,
        traits: Mapping[str, Trait],
        shares: tuple[float, float],
        stages: Sequence[Stage],
        family_size: int,
    ) -> None:
        """`shares` are those of the clones that are typed, and of the families whose parents are recorded."""
        self.random = random
        self.plots: list[pd.DataFrame] = []
        self._traits = traits
        self._shares = shares
        self._stages = stages
        self._family_size = family_size
        self._genome = simulate_genome(random, n_markers, 10)
        self._haplotypes: dict[str, np.ndarray] = {}
        self._clones: list[dict[str, object]] = []
        self._values: dict[str, np.ndarray] = {}
        """By clone: its breeding values and its clone values, in genetic SDs."""
        self._entries: dict[tuple[str, str], list[str]] = {}
        self._interactions: dict[tuple[str, object], np.ndarray] = {}
        self._loci = np.array([random.choice(n_markers, min(N_LOCI, n_markers), replace=False) for _ in traits])
        self._additive = random.laplace(size=self._loci.shape)
        self._additive[:, 0] += [trait.large_locus for trait in traits.values()]
        self._dominance = random.normal(0.3, 1, self._loci.shape)

    def add_founders(self, institute: str, year: int) -> None:
        founders = simulate_founders(self.random, self._genome, 60, drift=0.06)
        dosages = founders.sum(axis=1)[:, self._loci]
        self._centre = dosages.mean(axis=0)
        self._additive /= np.einsum("itl,tl->it", dosages, self._additive).std(axis=0)[:, None]
        spread = np.einsum("itl,tl->it", self._dominance_codes(dosages), self._dominance).std(axis=0)
        self._dominance *= np.sqrt(DOMINANCE) / spread[:, None]
        self._founders = [f"SIM-FOUNDER-{number + 1:02}" for number in range(len(founders))]
        self._founders[:N_CHECKS] = self._checks = [f"SIM-CHECK-{number + 1}" for number in range(N_CHECKS)]
        for name, haplotypes in zip(self._founders, founders, strict=True):
            self._add(name, haplotypes, {"institute": institute, "cohort": year - 1, "is_check": name in self._checks})

    def fill_stages(
        self, institute: str, year: int, cohort_size: int, worth: tuple[pd.Series, pd.Series] | None
    ) -> None:
        before = {stage.name: self._entries.get((institute, stage.name), []) for stage in self._stages}
        retested = [clone for stage in self._stages[1:] for clone in before[stage.name]] or before["CET"]
        parents = _best(retested, worth[1], N_PARENTS) if worth else self._founders
        self._entries[institute, "CET"] = self._breed(institute, year, parents, cohort_size)
        for earlier, stage in pairwise(self._stages):
            count = round(stage.share_kept * len(before[earlier.name]))
            self._entries[institute, stage.name] = _best(before[earlier.name], worth[0], count) if worth else []

    def grow_trials(self, institute: str, year: int, error: float) -> None:
        for stage in self._stages:
            for location in range(stage.n_locations if self._entries[institute, stage.name] else 0):
                self._grow(institute, year, stage, f"{institute} {location + 1}", error)

    def by_trial_means(self, plots: pd.DataFrame, *_: object) -> tuple[pd.Series, pd.Series]:
        """Each clone's mean difference from its trials' means, in the trials' SDs, summed with the traits' weights."""
        means = plots.groupby(["trial", "clone"])[list(self._traits)].mean()
        standard = (means - means.groupby("trial").transform("mean")) / means.groupby("trial").transform("std")
        worth = standard.groupby("clone").mean() @ np.array([trait.weight for trait in self._traits.values()])
        return worth, worth

    def history(self) -> History:
        clones = pd.DataFrame(self._clones).set_index("clone")
        clones = clones.reindex(columns=[*dict.fromkeys([*clones, "female_parent", "male_parent"])])
        typed = clones.index[clones.pop("is_typed")]
        calls = np.array([100 * self._haplotypes[name].sum(axis=0) for name in typed], np.uint8)
        calls = np.ascontiguousarray(calls.reshape(len(typed), len(self._genome.markers)).T)
        values = np.array(list(self._values.values())) * [trait.sd_genetic for trait in self._traits.values()]
        breeding, clone = (pd.DataFrame(values[:, kind], clones.index, list(self._traits)) for kind in (0, 1))
        plots = pd.concat(self.plots, ignore_index=True) if self.plots else pd.DataFrame()
        genotypes = Genotypes(typed.to_numpy(object), self._genome.markers, calls)
        return History(self._genome, genotypes, clones, plots, breeding, clone)

    def _breed(self, institute: str, year: int, parents: Sequence[str], size: int) -> list[str]:
        names, rates = [], recombination_rates(self._genome)
        for number in range(size):
            if number % self._family_size == 0:
                female, male = self.random.choice(parents, 2, replace=False).tolist()
                is_recorded = self.random.random() < self._shares[1]
            names.append(f"SIM-{institute[:3].upper()}{year % 100:02}-{number + 1:03}")
            facts = {"institute": institute, "cohort": year, "is_check": False}
            facts |= {"female_parent": female, "male_parent": male} if is_recorded else {}
            self._add(names[-1], cross(self.random, rates, self._haplotypes[female], self._haplotypes[male]), facts)
        return names

    def _add(self, name: str, haplotypes: np.ndarray, facts: Mapping[str, object]) -> None:
        dosages = haplotypes.sum(axis=0)[self._loci]
        breeding = np.sum((dosages - self._centre) * self._additive, axis=1)
        beyond = np.sum(self._dominance_codes(dosages) * self._dominance, axis=1) + self._draw(REST)
        self._haplotypes[name], self._values[name] = haplotypes, np.array([breeding, breeding + beyond])
        self._clones.append({"clone": name, "is_typed": self.random.random() < self._shares[0], **facts})

    def _dominance_codes(self, dosages: np.ndarray) -> np.ndarray:
        centre = self._centre
        return (dosages == 1) - centre * (1 - centre / 2) - (1 - centre) * (dosages - centre)

    def _draw(self, variance: float, *shape: int) -> np.ndarray:
        return self.random.normal(0, np.sqrt(variance), (*shape, len(self._traits)))

    def _grow(self, institute: str, year: int, stage: Stage, location: str, error: float) -> None:
        """Complete blocks; or one plot of each clone, with the checks in every block."""
        entries, random = self._entries[institute, stage.name], self.random
        is_augmented = stage.n_reps == 1
        blocks = (
            np.array_split(random.permutation(entries), max(2, len(entries) // stage.block_size))
            if is_augmented
            else [entries] * stage.n_reps
        )
        blocks = [random.permutation([*block, *self._checks]) for block in blocks]
        names, block = np.concatenate(blocks), np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
        genetic = {
            name: self._values[name][1]
            + self._interactions.setdefault((name, location), self._draw(BY_LOCATION))
            + self._interactions.setdefault((name, (institute, year)), self._draw(BY_SEASON))
            + self._draw(BY_TRIAL)
            for name in sorted(set(names))
        }
        deviations = np.array([genetic[name] for name in names]) + self._draw(0.1, len(blocks))[block]
        at = np.arange(len(names))
        trial = f"{year}-{institute}-{stage.name}" + (f"-{location[-1]}" if stage.n_locations > 1 else "")
        plots = pd.DataFrame(
            {"institute": institute, "season": str(year), "trial": trial, "location": location, "plot": at + 1}
        )
        plots["rep"], plots["block"] = 1 if is_augmented else block + 1, block + 1
        plots = plots.assign(
            row=at // 12 + 1, col=at % 12 + 1, clone=names, check=np.isin(names, self._checks).astype(int)
        )
        for (name, trait), own in zip(self._traits.items(), deviations.T, strict=True):
            low, high = 2 / (1 + trait.range_of_trials) * np.array([1, trait.range_of_trials])
            noise = random.normal(0, trait.sd_error * stage.error * error * random.uniform(0.8, 1.2), len(names))
            values = random.uniform(low, high) * (trait.mean + trait.sd_genetic * own + noise)
            plots[name] = values.clip(*trait.limits).round(2)
        self.plots.append(plots)


def _best(clones: Sequence[str], worth: pd.Series, count: int) -> list[str]:
    return list(worth.reindex(clones).sort_values(ascending=False, kind="stable").index[:count])


def _with_mistakes(
    random: np.random.Generator, history: History, traits: Mapping[str, Trait], mislabels: bool
) -> History:
    """Some values have lost their decimal point, or gained a digit. One advanced trial has its names shuffled."""
    plots = history.plots
    for name, trait in traits.items():
        is_mistyped = (random.random(len(plots)) < TYPING_ERRORS) & np.isinf(trait.limits[1])
        plots.loc[is_mistyped, name] = (plots.loc[is_mistyped, name] * random.choice([3, 10], is_mistyped.sum())).round(
            2
        )
    advanced = plots.loc[plots["trial"].str.contains("AYT"), "trial"].unique()
    if mislabels and len(advanced):
        history.mislabelled.append(advanced[len(advanced) // 2])
        names = plots.loc[(plots["trial"] == history.mislabelled[0]) & (plots["check"] == 0), "clone"]
        plots.loc[names.index, "clone"] = names.map(
            dict(zip(names.unique(), random.permutation(names.unique()), strict=True))
        )
    return history
