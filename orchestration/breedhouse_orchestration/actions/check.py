"""How a site would read a file, for `breedhouse check` and for an upload."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from breedhouse.formats.describe import Context, Description, describe
from breedhouse.formats.preview import Sheets
from breedhouse.formats.unused_columns import unused_columns
from breedhouse.genotypes.options import QcOptions
from breedhouse_orchestration.actions.setup import sheets_of
from breedhouse_resources.inventory import classify, files_of
from breedhouse_resources.settings import load_settings
from breedhouse_resources.site import KINDS, TABLE_KINDS, Site


def described(
    path: Path,
    site: Site | None,
    institute: str | None,
    kind: str | None,
    known: dict[tuple[Path, str], Sheets] | None = None,
    landed: str | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> Description:
    """`known` keeps each institute's sheets, so that they are read once for all files.

    `landed` is the path from the site that the file is about to get. `say` hears of settings that match no column.
    """
    known = {} if known is None else known
    home = site if landed else _home(path)
    site = site or home or Site(Path.cwd())
    settings = load_settings(site.settings_file)
    context = Context(keep_filtered=settings.options(QcOptions).keep_filtered)
    if home:
        landed = landed or path.relative_to(home.root).as_posix()
        about = classify(landed)
        if about["ignored"]:
            return Description("ignored", about["ignored"], {})
        context = replace(context, landed=landed, season=about["folder"])
        institute = institute or about["institute"]
        kind = kind or about["kind"]
    key = ((home or site).root, institute or "")
    if key not in known:
        known[key] = sheets_of(home or site, institute or "", settings)
        tables = [p for kind in TABLE_KINDS for p in files_of(home or site, institute or "", kind).values()]
        for unused in unused_columns(institute or "", known[key].institute, [path, *tables]):
            say(unused.message)
    return describe(path, kind, replace(context, sheets=known[key]))


def _home(path: Path) -> Site | None:
    """The site that a file lies in."""
    for folder in path.parents:
        below = path.relative_to(folder).parts[:-1]
        is_landed = folder.name == "landing" and len(below) > 1 and below[1].lower() in KINDS
        if is_landed or (folder.name == "reference" and Site(folder.parent).settings_file.is_file()):
            return Site(folder.parent)
    return None
