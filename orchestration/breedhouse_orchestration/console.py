"""What the commands share: the `--site` option and printing."""

import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from breedhouse_resources.site import Site

site_option = click.option(
    "--site",
    default=".",
    metavar="DIR",
    type=click.Path(path_type=Path),
    callback=lambda context, parameter, folder: Site.at(folder),
    help="The site's folder. Default: the current one.",
)


def allow_any_text() -> None:
    """Files and pipes get UTF-8, so that no name is lost. A terminal shows an escape for a letter that it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def printable(value: Any) -> str:
    """A value as a terminal should show it: users' text cannot move the cursor."""
    shown = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", shown)


def print_table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Aligned columns. Nothing is cut or wrapped, so a name can always be copied."""
    cells = [[printable(value) for value in row] for row in [names, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(type(row[i]) in (int, float) for row in rows) for i in range(len(names))]
    cells.insert(1, ["-" * width for width in widths])
    lines = (
        "  ".join(
            c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        for row in cells
    )
    click.echo("\n".join(lines))
