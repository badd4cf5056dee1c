"""What the commands share: their common options, and printing."""

import csv
import io
import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain, count
from pathlib import Path
from typing import Any

import click

from breedhouse.formats.io.writing import inert
from breedhouse_resources.site import Site

site_option = click.option(
    "--site",
    default=".",
    metavar="DIR",
    type=click.Path(path_type=Path),
    callback=lambda context, parameter, folder: Site.at(folder),
    help="The site's folder. Default: the current one.",
)
format_option = click.option(
    "--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)


def allow_any_text() -> None:
    """Files and pipes get UTF-8, so that no name is lost. A terminal shows an escape for a letter that it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def say_waiting() -> None:
    click.echo("Waiting for another refresh to end.")


def printable(value: Any, digits: int = 6) -> str:
    """A value as a terminal should show it: users' text cannot move the cursor."""
    shown = "" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", shown)


def print_table(names: Sequence[str], rows: Sequence[Sequence[Any]], digits: int = 6) -> None:
    """Aligned columns. Nothing is cut or wrapped, so a name can always be copied."""
    cells = [[printable(value, digits) for value in row] for row in [names, *rows]]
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


def print_rows(names: Sequence[str], rows: Iterable[Sequence[Any]], style: str, digits: int = 6) -> None:
    """In one of the `format_option`'s styles. Only a table rounds."""
    if style == "json":
        keys = _distinct(names)
        click.echo(json.dumps([dict(zip(keys, map(_plain, row), strict=True)) for row in rows], allow_nan=False))
    elif style == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(inert, row) for row in chain([names], rows))
    else:
        print_table(names, list(rows), digits)


def print_section(title: str, lines: Iterable[str]) -> None:
    """Nothing, if there are no lines."""
    if listed := list(lines):
        click.secho(f"\n{printable(title)}", bold=True)
        for line in listed:
            click.echo(f"  {printable(line)}")


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated name becomes `name_1`, `name_2`, …, as in DuckDB's own tables, unless a column is called so."""
    distinct: list[str] = []
    for name in names:
        numbered = (f"{name}_{number}" for number in count(1))
        free = (other for other in numbered if other not in names and other not in distinct)
        distinct.append(next(free) if name in distinct else name)
    return distinct


def _plain(value: Any) -> Any:
    """JSON has no decimals, NaN or infinity, at any depth, and its keys are text."""
    if isinstance(value, Decimal | float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, dict):
        return {_key(key): _plain(inner) for key, inner in value.items()}
    return value if value is None or isinstance(value, str | int) else str(value)


def _key(key: Any) -> str:
    return json.dumps(key) if isinstance(key, bool) else str(key)
