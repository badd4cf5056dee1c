"""Prints the seedlings' scores."""

import click
import pandas as pd

from breedhouse.seedlings.score import Scores
from breedhouse.seedlings.views import overview, with_indices
from breedhouse_orchestration.terminal.console import print_rows, printable


def print_scores(scores: Scores, style: str) -> None:
    """Only rows go to the standard output."""
    if style == "table":
        rows, key = overview(scores)
    else:
        rows, key = with_indices(scores), []
    print_rows(list(rows.columns), _plain_rows(rows), style, digits=4)
    n_samples = (scores.values if len(scores.values) else scores.genes)["clone"].nunique()
    said = [f"Scored {n_samples:,} samples."]
    for row in scores.markers.itertuples():
        swapped = f", {row.n_swapped:,} of them with the alleles swapped" if row.n_swapped else ""
        said.append(f"{row.training}: {row.n_matched:,} of {row.n_markers:,} markers matched{swapped}.")
    click.echo("\n".join(map(printable, ["", *said, *scores.notes, *key])), err=True)


def _plain_rows(rows: pd.DataFrame) -> list[list[object]]:
    return rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
