"""Columns that many tables share, and the shape of a reader's account of its files."""

from breedhouse.discovery import module_names
from breedhouse_warehouse.declare import Table, integer, text

INSTITUTE = text("institute", "The institute: its folder under `landing/`.")
SEASON = text("season", "The season's label, such as `2019`, `2019/2020` or `2019A`.")
PANEL = text("panel", "The panel of genotyped clones: an institute, or `joint` for the institutes together.")
TRAINING = text("training", "The training set: an institute, or `joint`.")
MODEL = text("model", "The kind of model.", values=tuple(module_names("breedhouse.models")))
TRAIT = text("trait", "The trait.")
CLONE = text("clone", "The clone. It has the same name in all tables, even if the files spell it in several ways.")
MARKER = text("marker", "The marker's name.")
FILE = text("file", "The file's path within the site.")
SHEET = text("sheet", "The worksheet; empty for a text file.")
LINE = integer("line", "The line or row of the file.")
CHROM = text("chrom", "The chromosome, with `chr` and leading zeros removed; NULL if unknown.", nullable=True)
POS = integer("pos", "The position in base pairs; NULL if unknown.", nullable=True)
REF = text("ref", "The allele that is not counted; NULL if the file names none.", nullable=True)
ALT = text("alt", "The allele that a dosage counts; NULL if the file names none.", nullable=True)


def file_table(name: str, what: str) -> Table:
    """How the files of one kind fared. The view `files` joins every table of this shape."""
    return Table(
        name,
        f"One {what}, and how reading it went.",
        key=("file",),
        columns=(
            text("institute", "The institute; NULL for files outside `landing/`.", nullable=True),
            FILE,
            text("status", "What happened to the file.", values=("loaded", "refused", "ignored")),
            text(
                "message",
                "If the file was refused: the place, the cause and the remedy. Otherwise, any warnings.",
                nullable=True,
            ),
            integer(
                "rows_read", "The number of data rows in the version of the file that was last loaded.", nullable=True
            ),
            text("read_digest", "Digest of the content, settings and code with which it was last read."),
        ),
    )
