"""From seedlings' genotypes to the rows that `merit` and the indices would have for them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from operator import methodcaller

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.genotypes.options import ImputationOptions, QcOptions
from breedhouse.identity.duplicates import same_as
from breedhouse.models.merit.stored import Reference
from breedhouse.models.merit.stored_format import AnyReference
from breedhouse.parallel import cores, in_threads, spans
from breedhouse.prediction.options import ModelOptions
from breedhouse.seedlings.calls import Matched, checked
from breedhouse.seedlings.genes import seedling_genes
from breedhouse.seedlings.lists import INDEX_COLUMNS, MERIT_COLUMNS, index_rows, merit_rows, stored_indices
from breedhouse.seedlings.results import Results, Store
from breedhouse.wording import counted

AT_ONCE = 1024
"""Seedlings. Their links to the tested clones take memory."""
MARKER_COUNTS = ("training", "n_markers", "n_matched", "n_swapped")
REMEDY = (
    "Markers match by chromosome, position and alleles, or by name where they have no position. "
    "Check that the file is of the same crop and genome build. The limit is `min_shared_markers` under [model]."
)


@dataclass(frozen=True)
class Scores:
    values: pd.DataFrame
    """As the table `merit`."""
    indices: pd.DataFrame
    """As the table `selection_index`."""
    markers: pd.DataFrame
    """A row per training set: its `n_markers`, the `n_matched`, and of those the `n_swapped`."""
    index_traits: list[str]
    notes: list[str]
    genes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """As the table `gene_calls`."""


class SeedlingScorer:
    """With some `trainings` of a store. The seedlings are an `institute`'s, or else a new institute's.

    By default the training sets are those that are recommended for any trait. If one cannot score, all are tried.
    """

    def __init__(self, store: Store, institute: str | None = None, trainings: Collection[str] = ()) -> None:
        self.results = Results(store)
        self._institute = institute
        references = self.results.references()
        if not references:
            raise NotEnoughDataError(
                f"{store.name} has no fit of `merit` that uses DNA, so it cannot score seedlings. "
                "It needs genotypes and trials of the same clones, and a refresh with this version of breedhouse."
            )
        if unknown := [name for name in trainings if name not in references]:
            raise NotEnoughDataError(f"There is no training set `{unknown[0]}`. Name one of: {', '.join(references)}.")
        merit = self.results.table("merit")
        recommended = set(merit.loc[merit["is_recommended"].astype(bool), "training"]) & set(references)
        self._wanted = set(trainings) or recommended or set(references)
        in_turn = sorted(self._wanted if trainings else references, key=lambda name: (name not in self._wanted, name))
        self.references = {name: references[name] for name in in_turn}

    @property
    def ploidy(self) -> int | None:
        """What a file that does not show its own is taken to have, where all training sets are of one polyploid."""
        ploidies = {reference.ploidy for reference in self.references.values()}
        return ploidies.pop() if len(ploidies) == 1 and ploidies != {2} else None

    def score(self, observed: Genotypes) -> Scores:
        """A file with too few markers for any value, such as one from KASP, may still give the known genes."""
        genes, on_genes = seedling_genes(self.results, observed)
        try:
            scores = self._scored(observed, genes)
        except NotEnoughDataError as reason:
            if genes.empty:
                raise
            none = (pd.DataFrame(columns=list(names)) for names in (MERIT_COLUMNS, INDEX_COLUMNS, MARKER_COUNTS))
            values, indices, markers = none
            scores = Scores(values, indices, markers, [], [f"Only the known genes are given. {reason}"], genes)
        scores.notes.extend(on_genes)
        return scores

    def _scored(self, observed: Genotypes, genes: pd.DataFrame) -> Scores:
        results = self.results
        seedlings, notes = checked(observed, results.options(QcOptions), results.options(ImputationOptions))
        least = results.options(ModelOptions).min_shared_markers
        lists: list[pd.DataFrame] = []
        counts = []
        pairs = []
        refusals: list[str] = []
        namesakes: set[str] = set()
        for training, reference in self.references.items():
            if training not in self._wanted and not refusals:
                break
            try:
                matched = Matched.of(results.known(training, reference), seedlings, least)
            except NotEnoughDataError as reason:
                refusals.append(f"The training set {training} cannot score them. {reason}")
                continue
            calls = matched.calls()
            lists += self._merit(training, matched, calls)
            pairs.append(matched.duplicates(calls, results.options(QcOptions).duplicate_ibs))
            if isinstance(reference, Reference) and len(reference.other_clones):
                others = reference.other_rows, reference.other_clones, reference.other_calls
                pairs.append(matched.duplicates(calls, results.options(QcOptions).duplicate_ibs, *others))
            counts.append((training, matched.known.n_markers, len(matched.match.in_a), matched.match.flipped.sum()))
            notes += [f"{training}: {warning}" for warning in matched.warnings]
            namesakes |= _namesakes(seedlings, reference)
        if not lists:
            raise NotEnoughDataError(" ".join([*refusals, *notes, REMEDY]))
        if namesakes:
            notes.append(
                f"Samples named like a tested clone: {counted(sorted(namesakes))}. They are scored by their DNA alone; "
                "`merit` has their values with their own plots."
            )
        twins = same_as(pd.concat(pairs).drop_duplicates(["clone_a", "clone_b"]))
        merit = _stacked(lists, MERIT_COLUMNS, twins).sort_values(["trait", "training", "clone"], ignore_index=True)
        indices = _stacked(list(self._indices(merit, genes, notes)), INDEX_COLUMNS, twins)
        markers = pd.DataFrame(counts, columns=list(MARKER_COUNTS))
        return Scores(
            merit, indices, markers, list(results.table("index_terms")["trait"].unique()), [*refusals, *notes], genes
        )

    def _merit(self, training: str, matched: Matched, calls: np.ndarray) -> Iterator[pd.DataFrame]:
        """Each trait's rows."""
        least = self.results.options(ModelOptions).refit_below
        fits = dict(self.results.fits(training))
        batches = []
        with threadpool_limits(max(1, cores() // 2)):  # Kernels and traits are worked on side by side.
            for part in spans(calls.shape[1], AT_ONCE):
                names, own = matched.seedlings.clones[part], np.ascontiguousarray(calls[:, part])
                kinship = self.references[training].kinship(matched.known, names, own, least)
                batches.append(in_threads(methodcaller("values", kinship), fits.values()))
        for (trait, fit), parts in zip(fits.items(), zip(*batches, strict=True), strict=True):
            values = pd.concat(parts, ignore_index=True)
            is_trained_on = self._institute in fit.institutes.tolist()
            yield merit_rows(self.results, training, trait, values, self._institute, is_trained_on=is_trained_on)

    def _indices(self, merit: pd.DataFrame, genes: pd.DataFrame, notes: list[str]) -> Iterator[pd.DataFrame]:
        scored = set(merit["training"].unique())
        for name, training, terms in stored_indices(self.results):
            try:
                if training in scored:
                    yield index_rows(self.results, name, training, terms, merit, genes)
            except NotEnoughDataError as reason:
                notes.append(f"The index {name} is not given for {training}. {reason}")


def _namesakes(seedlings: Genotypes, reference: AnyReference) -> set[str]:
    return set(seedlings.clones) & set(reference.clones.tolist())


def _stacked(parts: list[pd.DataFrame], columns: tuple[str, ...], twins: pd.Series) -> pd.DataFrame:
    rows = (pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()).reindex(columns=list(columns))
    return rows.assign(same_as=rows["clone"].astype("str").map(twins).astype("str"))
