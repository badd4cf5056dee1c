"""The files in a site, and the pages of its report."""

from breedhouse_warehouse.declare import Table, integer, text
from breedhouse_warehouse.tables.common import FILE

LANDED_FILES = Table(
    "landed_files",
    "One file under `landing/`, `reference/`, `releases/` or `designs/`, before it is read.",
    key=("file",),
    columns=(
        FILE,
        text("institute", "The institute; NULL for files outside an institute's folder.", nullable=True),
        text(
            "kind",
            "The folder that says what it holds.",
            nullable=True,
            values=("trials", "genotypes", "spectra", "germplasm", "reads", "reference", "releases", "designs"),
        ),
        text("folder", "The first folder below that one: the season, for trials and spectra.", nullable=True),
        text("sha256", "SHA-256 of the content; NULL if it cannot be opened.", nullable=True),
        integer("bytes", "Its size."),
        text("ignored", "Why the file is not read.", nullable=True),
    ),
)

REPORT_PAGES = Table(
    "report_pages",
    "One page of `reports/index.html`.",
    key=("page",),
    columns=(
        text("page", "The page's name."),
        text("title", "Its title."),
        integer("position", "Its place in the menu."),
        text("html", "Its content."),
    ),
)

UNUSED_COLUMNS = Table(
    "unused_columns",
    "One column that a setting names and no file has.",
    key=("setting", "header"),
    columns=(
        text("setting", "The setting's keys, with dots between them."),
        text("header", "The header that it names."),
        text("nearest", "The most similar header in the files.", nullable=True),
    ),
)
