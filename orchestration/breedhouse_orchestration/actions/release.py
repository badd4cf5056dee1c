"""Freezes the published results, for the command and the seasonal schedule."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import pyarrow as pa

from breedhouse.errors import BreedhouseError
from breedhouse.formats.frozen.integrity import RELEASES
from breedhouse.formats.frozen.mating_plan import mating_plan_files
from breedhouse.formats.frozen.release import Manifest, check_name, free_name, parquet_bytes, write_release
from breedhouse.identity.lookup import field_spellings
from breedhouse.reports.crossing_sheet import crossing_sheets, crossing_workbook
from breedhouse.reports.html import with_notice
from breedhouse.seedlings.results import Results
from breedhouse.trials.cleaning.exclusions import EXCLUDED
from breedhouse_assets.decisions.releases import all_settings, input_files
from breedhouse_orchestration.actions.fits import WarehouseStore
from breedhouse_orchestration.actions.frozen import known_files
from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.session import Session, open_session, site_lock
from breedhouse_resources.engine.stamp import fingerprint, site_fingerprint
from breedhouse_resources.engine.work import Work
from breedhouse_resources.site import Site
from breedhouse_warehouse.declare import all_tables
from breedhouse_warehouse.published import open_published
from breedhouse_warehouse.tables.identity import CLONE_NAMES
from breedhouse_warehouse.tables.merit import MERIT
from breedhouse_warehouse.tables.prediction import GEBV
from breedhouse_warehouse.tables.selection import CROSS_TRAITS
from breedhouse_warehouse.tables.trials import SET_ASIDE
from breedhouse_warehouse.validate import validated
from breedhouse_warehouse.views.releases import PLOT_MEANS
from breedhouse_warehouse.views.selection import CROSSING_SHEET

FROZEN = (
    *("merit", "gebv", "models", "model_intercepts", "cv_summary", "trial_analysis", "traits"),
    *("advancement", "advancement_rules", "selection_index", "index_terms", "index_response"),
    *("crosses", "cross_traits", "mating_plans"),
    *("profile_scores", "dossiers", "gene_calls", "cross_genes", "clone_status", "trial_checks"),
)
WORKBOOK = "crossing_sheet.xlsx"


def release(
    site: Site, name: str | None, refresh: Callable[[], object], on_wait: Callable[[], None] = lambda: None
) -> Path:
    """Refresh, freeze, and refresh again so that the warehouse knows the release. The default name is the date."""
    releases = site.root / RELEASES
    with site_lock(site, on_wait):
        known = [Path(file).parent.name for file in known_files(site, RELEASES)]
        name = free_name(releases, datetime.now(UTC).date().isoformat(), known) if name is None else name
        check_name(releases, name, known)
        refresh()
        with open_session(site) as session:
            _require_results(session)
            work = Work(session, "release", {}, may_read=all_tables().values(), waits_for_failures=False)
            manifest = Manifest(
                name=name,
                created_at=datetime.now(UTC),
                version=metadata.version("breedhouse"),
                code=code_version(),
                inputs=input_files(work),
                refused=[path for (path,) in session.database.query("SELECT path FROM files WHERE status = 'refused'")],
                settings=all_settings(work),
            )
            folder = write_release(releases, manifest, _contents(work, manifest))
        try:
            refresh()
        except (BreedhouseError, OSError) as error:
            raise BreedhouseError(
                f"The release {name} is complete, but the refresh after it failed. {error}"
            ) from error
    return folder


def _require_results(session: Session) -> None:
    """The manifest must name the very inputs that the results came from."""
    database, nothing = session.database, "Nothing was released"
    listed = database.query("SELECT file, sha256 FROM landed_files")
    if fingerprint(listed, session.settings_digest) != site_fingerprint(session.site):
        raise BreedhouseError(f"{nothing}: files changed during the refresh. Try again when all files are copied.")
    with database.transaction():
        session.ledger.write_status()
    for table, message in database.query("SELECT table_name, message FROM table_status WHERE state != 'fresh'"):
        if table in FROZEN:
            raise BreedhouseError(f"{nothing}: `{table}` is not up to date. {message} See `breedhouse status --all`.")
    if not database.count(MERIT, {}) and not database.count(GEBV, {}):
        raise BreedhouseError(f"{nothing}: there are no breeding values yet. `breedhouse status --all` says why.")


def _contents(work: Work, manifest: Manifest) -> Iterator[tuple[str, bytes]]:
    name = manifest.name
    for table in (table for table in all_tables().values() if table.name in FROZEN):
        yield f"{table.name}.parquet", parquet_bytes(validated(table, work.read(table)))
    yield f"{PLOT_MEANS.name}.parquet", parquet_bytes(pa.Table.from_pandas(work.read(PLOT_MEANS), preserve_index=False))
    set_aside = work.read(SET_ASIDE)
    excluded = set_aside[set_aside["reason"].str.startswith(EXCLUDED)]
    yield "excluded.parquet", parquet_bytes(validated(SET_ASIDE, excluded))
    with open_published(work.site.warehouse) as warehouse:
        yield from Results(WarehouseStore(warehouse, work.session.settings)).files()
    crosses, names = work.read(CROSSING_SHEET), work.read(CLONE_NAMES)
    if sheets := crossing_sheets(crosses, work.read(CROSS_TRAITS)):
        yield WORKBOOK, crossing_workbook(sheets, name)
    for number, (index, training) in enumerate(sheets, 1):
        own = crosses[(crosses["index_name"] == index) & (crosses["training"] == training)]
        yield from mating_plan_files(own, name, (number, index, training), field_spellings(names, training))
    if work.site.settings_file.is_file():
        yield "breedhouse.toml", work.site.settings_file.read_bytes()
    if work.site.report.is_file():
        notice = f"This is the report of release {name}, made on {manifest.created_at:%Y-%m-%d}. It never changes."
        yield "report.html", with_notice(work.site.report.read_text(encoding="utf-8"), notice).encode()
