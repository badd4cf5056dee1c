"""Brings the pulled files of one institute up to date."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from breedhouse.brapi.client import Client
from breedhouse.brapi.clones import Clones
from breedhouse.brapi.errors import GaveUpError, NotOfferedError, ServerError, StopPullError, UnreachableError
from breedhouse.brapi.folder import land, land_download, safe_name
from breedhouse.brapi.genotypes import fetch_variant_set
from breedhouse.brapi.germplasm import fetch_germplasm, landed_ids
from breedhouse.brapi.journal import Journal
from breedhouse.brapi.paging import Lookup, RecordT, listing
from breedhouse.brapi.plots import has_breedbase_tables
from breedhouse.brapi.records import Program, Season, Study, Variable, VariantSet
from breedhouse.brapi.studies import Catalogue, fetch_study
from breedhouse.brapi.variables import scale_table
from breedhouse.brapi.variant_sets import offered_sets
from breedhouse.trials.brapi_options import BrapiOptions
from breedhouse.wording import counted, first_few

MAX_UNREACHABLE = 2
"""After so many studies or sets in a row for which no connection could be made, the rest are left for next time."""

State = Literal["written", "unchanged", "resumed", "empty", "kept", "skipped", "failed"]
_LAND_THE_VCF = (
    "By default they are not fetched from Breedbase, because that is very slow. Download its VCF into the institute's "
    "genotypes/ folder, or name a set in `variant_sets`. To hide this message, write `variant_sets = []`."
)


@dataclass(frozen=True)
class Outcome:
    subject: str
    state: State
    path: Path | None = None
    message: str = ""


class Pull:
    """`folder` is the institute's own under `landing/`. Only the folders named `brapi` in it are written to."""

    def __init__(self, client: Client, options: BrapiOptions, folder: Path, journal: Journal) -> None:
        self._client = client
        self._options = options
        self._journal = journal
        self._lookup = Lookup(client)
        self._trials = folder / "trials" / "brapi"
        self._genotypes = folder / "genotypes" / "brapi"
        self._germplasm = folder / "germplasm" / "brapi" / "germplasm.csv"
        self._variables: dict[str, Variable] = {}
        self._unreachable = 0

    def run(self) -> Iterator[Outcome]:
        """Raises `ServerError` where nothing more can be fetched. The next pull then carries on from there."""
        studies: list[Study] = self._of_programs(Study, "studies")
        self._client.is_breedbase = self._client.is_breedbase or has_breedbase_tables(self._client, studies)
        try:
            yield from self._files(studies)
        finally:
            self._clones.save()
        self._journal.finish()

    def _files(self, studies: Sequence[Study]) -> Iterator[Outcome]:
        seasons = {season.id: season for season in self._optional(Season, "seasons")}
        yield self._guarded("scales", self._trials / "scales.csv", self._pull_scales)
        catalogue = Catalogue(seasons, self._variables)
        paths = [self._trials / f"study-{safe_name(study.id)}.csv" for study in studies]
        for study, path in zip(studies, paths, strict=True):
            subject = f"study {study.study_name or study.id}"
            yield self._resumable(subject, path, partial(self._pull_study, study, catalogue))
        yield from _no_longer_listed(self._trials.glob("study-*.csv"), paths)
        yield from self._variant_sets()
        outcome = self._guarded("germplasm", self._germplasm, self._pull_germplasm)
        if self._clones.failed and not outcome.message:
            message = (
                f"{outcome.state.capitalize()}, but the server failed to give the pedigree of these clones: "
                f"{counted(self._clones.failed)}. Their parents or older ancestors may be missing. "
                "The next pull asks again."
            )
            outcome = replace(outcome, message=message)
        yield outcome

    @cached_property
    def _clones(self) -> Clones:
        """Made once it is known what kind of server this is."""
        return Clones(self._client, self._lookup, self._journal)

    @cached_property
    def _program_ids(self) -> list[str]:
        programs = listing(self._client, Program, "programs")
        return [program.id for program in _chosen(programs, "program_name", self._options.programs, "programs")]

    def _of_programs(self, kind: type[RecordT], path: str) -> list[Any]:
        queries = [{"programDbId": key} for key in self._program_ids] if self._options.programs else [{}]
        records: list[Any] = [record for query in queries for record in listing(self._client, kind, path, **query)]
        return sorted({record.id: record for record in records}.values(), key=lambda record: record.id.zfill(20))

    def _optional(self, kind: type[RecordT], path: str) -> list[RecordT]:
        try:
            return listing(self._client, kind, path)
        except NotOfferedError:
            return []

    def _variant_sets(self) -> Iterator[Outcome]:
        names = self._options.variant_sets
        if names == ():
            return
        if names is None and self._client.is_breedbase:
            yield Outcome("genotypes", "skipped", message=_LAND_THE_VCF)
            return
        try:
            if names:
                every = offered_sets(self._client, self._journal, names)
                variant_sets = _chosen(every, "variant_set_name", names, "variant_sets")
            else:
                variant_sets = self._of_programs(VariantSet, "variantsets")
        except StopPullError:
            raise
        except ServerError as error:
            if names or not isinstance(error, NotOfferedError):  # Many servers hold no genotypes.
                yield Outcome("genotypes", "failed", message=str(error))
            return
        paths = [self._genotypes / f"set-{safe_name(variant_set.id)}.vcf.gz" for variant_set in variant_sets]
        for variant_set, path in zip(variant_sets, paths, strict=True):
            subject = f"genotypes {variant_set.variant_set_name or variant_set.id}"
            yield self._resumable(subject, path, partial(self._pull_variant_set, variant_set))
        yield from _no_longer_listed(self._genotypes.glob("set-*.vcf.gz"), paths)

    def _resumable(self, subject: str, path: Path, pull: Callable[[Path], bool | None]) -> Outcome:
        if self._journal.is_done(path):
            return Outcome(subject, "resumed", path)
        outcome = self._guarded(subject, path, pull)
        if outcome.state != "failed":
            self._journal.mark_done(path)
        return outcome

    def _guarded(self, subject: str, path: Path, pull: Callable[[Path], bool | None]) -> Outcome:
        """`pull` says whether the file changed, or gives None if the server has nothing for it."""
        try:
            has_changed = pull(path)
        except ServerError as error:
            self._unreachable = self._unreachable + 1 if isinstance(error, UnreachableError) else 0
            if isinstance(error, StopPullError) or self._unreachable >= MAX_UNREACHABLE:
                raise
            if not isinstance(error, GaveUpError):  # The fault may lie in a page that was kept.
                self._journal.forget_pages(path)
            stays = " The file from the last pull is kept." if path.exists() else ""
            return Outcome(subject, "failed", path, f"{error}{stays}")
        self._unreachable = 0
        if has_changed is not None:
            return Outcome(subject, "written" if has_changed else "unchanged", path)
        if path.exists():
            return Outcome(
                subject, "kept", path, "The server now has no data for it. Delete the file to remove its data."
            )
        return Outcome(subject, "empty")

    def _pull_scales(self, path: Path) -> bool | None:
        variables = self._optional(Variable, "variables")
        self._variables.update({variable.id: variable for variable in variables})
        return land(path, [scale_table(variables)]) if variables else None

    def _pull_study(self, study: Study, catalogue: Catalogue, path: Path) -> bool | None:
        table, germplasm_ids = fetch_study(self._client, self._clones, study, catalogue)
        if table is None:
            return None
        self._journal.note_germplasm(path, germplasm_ids)
        return land_download(path, table)

    def _pull_variant_set(self, variant_set: VariantSet, path: Path) -> bool | None:
        remember = partial(self._journal.page, path)
        lines, germplasm_ids = fetch_variant_set(self._client, self._lookup, self._clones, variant_set, remember)
        if lines is None:
            return None
        self._journal.note_germplasm(path, germplasm_ids)
        return land(path, lines)

    def _pull_germplasm(self, path: Path) -> bool | None:
        files = [*self._trials.glob("study-*.csv"), *self._genotypes.glob("set-*.vcf.gz")]
        ids = {key for file in files for key in self._journal.germplasm_of(file)} | landed_ids(path)
        return land(path, [fetch_germplasm(self._clones, ids)]) if ids else None


def _chosen(records: Sequence[Any], field: str, names: Sequence[str], setting: str) -> list[Any]:
    """The records that a setting names, in any letter case, or else gives by id."""
    chosen: dict[str, Any] = {}
    for name in names:
        found = [record for record in records if getattr(record, field).casefold() == name.casefold()]
        found = found or [record for record in records if record.id == name]
        if not found:
            offered = first_few(sorted(getattr(record, field) for record in records), 30) or "none"
            raise ServerError(f"`{setting}`", f"the server has no {name!r}", f"It has: {offered}")
        chosen |= {record.id: record for record in found}
    return list(chosen.values())


def _no_longer_listed(landed: Iterator[Path], listed: Sequence[Path]) -> Iterator[Outcome]:
    """Nothing is deleted: a study also drops out of the listing when a token loses its rights."""
    for path in sorted(set(landed) - set(listed)):
        yield Outcome(path.name, "kept", path, "The pull no longer includes it. Delete the file to remove its data.")
