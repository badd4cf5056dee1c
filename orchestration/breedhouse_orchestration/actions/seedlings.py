"""Scores a genotype file on a site."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from breedhouse.errors import BreedhouseError, InputError, NotEnoughDataError
from breedhouse.formats.frozen.folders import names_in
from breedhouse.formats.frozen.integrity import RELEASES
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.genotypes.options import QcOptions
from breedhouse.seedlings.released import ReleaseStore
from breedhouse.seedlings.results import Store
from breedhouse.seedlings.score import Scores, SeedlingScorer
from breedhouse.trials.options import InstituteOptions
from breedhouse_orchestration.actions.fits import WarehouseStore
from breedhouse_orchestration.terminal.console import printable
from breedhouse_resources.settings import Settings, load_settings
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import open_published


def score_file(
    site: Site, file: Path, release: str | None, institute: str | None, trainings: Collection[str] = ()
) -> Scores:
    """It takes no lock and writes nothing, so a refresh may be running."""
    settings = load_settings(site.settings_file)
    if institute is not None:
        institute = _folder_in(site.root / "landing", institute, "institute").name
    own = settings.named(InstituteOptions).get(institute or "") or InstituteOptions()
    with _store(site, release, settings) as store:
        scorer = SeedlingScorer(store, institute, trainings)
        keep_filtered = scorer.results.options(QcOptions).keep_filtered
        try:
            genotypes, doubts = read_genotypes(
                file, keep_filtered=keep_filtered, encoding=own.encoding, ploidy=own.ploidy, unless_shown=scorer.ploidy
            )
            scores = scorer.score(genotypes)
        except (InputError, NotEnoughDataError) as error:
            raise BreedhouseError(printable(f"{file}: {error}")) from error
        if isinstance(store, WarehouseStore):
            doubts += store.doubts()
    scores.notes[:0] = doubts
    return scores


@contextmanager
def _store(site: Site, release: str | None, settings: Settings) -> Iterator[Store]:
    if release is not None:
        yield ReleaseStore(_folder_in(site.root / RELEASES, release, "release"))
        return
    with open_published(site.warehouse) as warehouse:
        yield WarehouseStore(warehouse, settings)


def _folder_in(parent: Path, name: str, kind: str) -> Path:
    """Letter case does not count."""
    folders = {key: own for key, own in names_in(parent).items() if (parent / own).is_dir() and own[0] != "."}
    if name.casefold() not in folders:
        there = f"The site has: {', '.join(sorted(folders.values()))}." if folders else "The site has none yet."
        raise click.UsageError(printable(f"There is no {kind} `{name}`. {there}"))
    return parent / folders[name.casefold()]
