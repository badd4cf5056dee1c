"""The planting material at hand: how many plots each clone's stakes, seed or tubers can fill."""

import pandas as pd

from breedhouse.trials.design.blocks import DesignError

PLOTS = "plots"


def plots_at_hand(records: pd.DataFrame, file: str) -> dict[str, int]:
    """By clone. `records` has the file's cells as `line`, `clone`, `attribute` and `value`."""
    cells = records[records["attribute"] == PLOTS].sort_values("line")
    if cells.empty:
        raise DesignError(
            f"{file} has no filled column `{PLOTS}`. In it, give the plots that each clone's material can fill."
        )
    for line, value in cells.loc[~cells["value"].str.fullmatch(r"[0-9]{1,9}([.,]0)?"), ["line", "value"]].to_numpy():
        raise DesignError(
            f"{file}, line {line}: `{PLOTS}` is {value[:40]!r}. Write a whole number, 0 or more, in digits alone."
        )
    for clone, lines in cells[cells["clone"].duplicated(keep=False)].groupby("clone")["line"]:
        raise DesignError(
            f"{file}, lines {lines.iloc[0]} and {lines.iloc[1]}: {clone} is listed twice. Give its total on one line."
        )
    return dict(zip(cells["clone"], map(int, cells["value"].str.extract("([0-9]+)")[0]), strict=True))
