"""The public library: the main methods with the warehouse's defaults, for a notebook or a script."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from breedhouse.diversity.comparison import Comparison
from breedhouse.diversity.groups import group_clones
from breedhouse.diversity.ibs import likely_duplicates
from breedhouse.diversity.options import DiversityOptions, GroupOptions
from breedhouse.diversity.usable import usable_markers
from breedhouse.errors import BreedhouseError, InputError, NotEnoughDataError
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.genotypes.allele_arrays import from_allel, to_allel
from breedhouse.genotypes.impute import impute
from breedhouse.genotypes.ld_knn import fill_by_ld_knn
from breedhouse.genotypes.matrix import FULL, Genotypes, is_common
from breedhouse.genotypes.merge import merge_files
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.qc import quality_control
from breedhouse.identity.names import name_key
from breedhouse.linkage import blocks
from breedhouse.models.gblup import PREDICTOR as GBLUP
from breedhouse.models.merit.public import Merit, merit
from breedhouse.notebook.decisions import advance, design
from breedhouse.notebook.replay import replay
from breedhouse.notebook.trials import Trials, TrialSheets, analyse_trials, read_trials
from breedhouse.prediction.options import ModelOptions
from breedhouse.prediction.protocol import doubt_about
from breedhouse.prediction.ranking import ranked_gebvs
from breedhouse.prediction.training import TrainingSet, trait_plots
from breedhouse.seedlings.in_memory import MemoryStore
from breedhouse.seedlings.released import ReleaseStore
from breedhouse.seedlings.score import Scores, SeedlingScorer
from breedhouse.selection.crosses.public import crosses
from breedhouse.trials.design.plan import FieldPlan
from breedhouse.trials.options import TraitOptions

__all__ = [
    "BreedhouseError",
    "FieldPlan",
    "Gblup",
    "Genotypes",
    "Merit",
    "Scores",
    "TrialSheets",
    "Trials",
    "advance",
    "analyse_trials",
    "crosses",
    "design",
    "duplicates",
    "from_allel",
    "fst",
    "gblup",
    "ld_blocks",
    "load_genotypes",
    "merit",
    "prepare",
    "read_trials",
    "replay",
    "score",
    "to_allel",
]


@dataclass(frozen=True)
class Gblup:
    summary: Mapping[str, Any]
    """As a row of `models`."""
    gebv: pd.DataFrame
    """Best first."""
    effects: pd.DataFrame


def load_genotypes(*paths: str | Path, ploidy: int | None = None) -> Genotypes:
    """Read and merge genotype files of any format. Calls are as observed; doubts become Python warnings.

    `ploidy` is needed only where a file does not show it.
    """
    return _loaded(paths, ploidy=ploidy)


def _loaded(paths: Sequence[str | Path], *, ploidy: int | None = None, unless_shown: int | None = None) -> Genotypes:
    files = {}
    for path in map(str, paths):
        try:
            files[path], doubts = read_genotypes(Path(path), ploidy=ploidy, unless_shown=unless_shown)
        except InputError as error:
            raise BreedhouseError(f"{path}: {error}") from error
        for doubt in doubts:
            warnings.warn(f"{path}: {doubt}", stacklevel=3)
    merged = merge_files(files, QcOptions())
    for subject, message in merged.warnings:
        warnings.warn(f"{subject}: {message}", stacklevel=3)
    return merged.genotypes


def prepare(genotypes: Genotypes, *, min_maf: float = 0.05) -> Genotypes:
    """Quality control, LD-kNN imputation and the frequency filter: what `gblup` and `ld_blocks` take."""
    clones, markers, _ = quality_control(genotypes, QcOptions())
    kept = genotypes.take(markers=markers["left_out"].isna().to_numpy(), clones=clones["left_out"].isna().to_numpy())
    filled, _ = impute(kept, fill_by_ld_knn)
    return filled.take(markers=is_common(filled.maf(), min_maf))


def gblup(
    genotypes: Genotypes,
    plots: pd.DataFrame,
    trait: str,
    *,
    environment: Sequence[str] = (),
    direction: Literal["higher", "lower"] = "higher",
) -> Gblup:
    """Fit one trait by REML and score every genotyped clone.

    `plots` has a row per plot, with the columns `clone` and `trait`. The columns in `environment` together make a
    random term. An `institute` column, if there is one, gives each an intercept.
    """
    if genotypes.calls.max(initial=0) > FULL:
        raise BreedhouseError("The genotypes have gaps. Pass them through `prepare` first.")
    plots = plots.dropna(subset=["clone", trait])
    clones = _as_genotyped(plots["clone"], genotypes)
    columns = {"institute": plots.get("institute", ""), "season": ""} | {name: plots[name] for name in environment}
    rows = pd.DataFrame(columns | {"clone": clones, "trait": trait, "value": plots[trait].astype(float)})
    options = ModelOptions()
    usable, unusable = trait_plots(rows, genotypes, options.min_clones)
    if not usable:
        raise NotEnoughDataError(unusable.get(trait, f"No plot has a value of {trait}."))
    training = TrainingSet(genotypes, usable, environment)
    model = GBLUP.fit(training).describe(trait)
    if doubt := doubt_about(model.summary):
        warnings.warn(doubt, stacklevel=2)
    variances = model.variances.set_index("term")["variance"].to_dict()
    scores = GBLUP.fit(training, {trait: variances}).values(trait).rows
    homes = rows[["clone", "institute"]].value_counts().reset_index().drop_duplicates("clone").set_index("clone")
    gebv = ranked_gebvs(scores, model.summary, model.intercepts, homes["institute"], TraitOptions(direction=direction))
    shown = ["clone", "gebv", "predicted", "pev", "reliability", "rank", "is_phenotyped", "adjusted_reliability"]
    gebv = gebv.reindex(columns=shown)
    return Gblup(model.summary, gebv.astype({"rank": "Int64"}).sort_values("rank", ignore_index=True), model.effects)


def score(seedlings: Genotypes | str | Path, fits: Merit | str | Path, *, institute: str | None = None) -> Scores:
    """The rows that `merit` and the indices would have for seedlings, without fitting anything.

    `seedlings` are a genotype file, or genotypes as observed. `fits` is a release's folder, or what `merit` returned.
    `institute` says whose they are, for a release's cautions. Notes become Python warnings.
    """
    scorer = SeedlingScorer(MemoryStore(fits) if isinstance(fits, Merit) else ReleaseStore(Path(fits)), institute)
    if not isinstance(seedlings, Genotypes):
        seedlings = _loaded([seedlings], unless_shown=scorer.ploidy)
    scores = scorer.score(seedlings)
    for note in scores.notes:
        warnings.warn(note, stacklevel=2)
    return scores


def ld_blocks(genotypes: Genotypes) -> pd.DataFrame:
    """Gabriel's blocks, with the columns chrom, start_bp, end_bp and n_markers."""
    return blocks.block_bounds(blocks.ld_blocks(genotypes)).drop(columns="block")


def fst(genotypes: Genotypes, groups: pd.Series) -> pd.DataFrame:
    """Weir and Cockerham's F_ST for each pair of groups, with its interval. `groups` is indexed by clone."""
    general, options = DiversityOptions(), GroupOptions()
    comparison = Comparison(_snps(genotypes, common=False), general, options)
    labels = groups.set_axis(_as_genotyped(groups.index.to_series(), genotypes))
    grouping = group_clones("groups", labels, genotypes.clones, options)
    if grouping.skipped:
        raise NotEnoughDataError(grouping.skipped)
    pairs = comparison.differentiation(comparison.counts(grouping)).pairs
    return pairs[["group_a", "group_b", "fst", "ci_low", "ci_high", "n_markers"]]


def duplicates(genotypes: Genotypes, *, min_ibs: float = 0.95) -> pd.DataFrame:
    """The pairs of clones that are nearly identical by state."""
    return likely_duplicates(_snps(genotypes, common=True), min_ibs=min_ibs)


def _snps(genotypes: Genotypes, *, common: bool) -> Genotypes:
    is_snp = quality_control(genotypes, QcOptions())[1]["is_snp"].to_numpy()
    return usable_markers(genotypes.take(markers=is_snp), DiversityOptions(), common=common)


def _as_genotyped(names: pd.Series, genotypes: Genotypes) -> pd.Series:
    """Names as the genotypes spell them: letter case and outer spaces do not count."""
    text = names.astype(str)
    return text.map(name_key).map({name_key(clone): clone for clone in genotypes.clones}).fillna(text)
