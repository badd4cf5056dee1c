"""Where several files have values for one plot and trait: which file's values count."""

import numpy as np
import pandas as pd


def superseded_by(rows: pd.DataFrame, values: pd.DataFrame) -> np.ndarray:
    """For each value, a row of the copy that replaces it, or −1.

    Per trait, the newest download wins, then the copy with more values, then the later name. A copy without a date
    counts as no older than its rivals. The winner also replaces values that it leaves empty, if it is a later download
    or has replaced most of the others.
    """
    winner = np.full(len(values), -1)
    held = rows[rows["problem"].isna()].drop_duplicates(["plot_id", "copy"])
    held = held[held.duplicated("plot_id", keep=False)]
    if held.empty:
        return winner
    at = values["at"].to_numpy()
    copy, plot_id = rows["copy"].to_numpy()[at], rows["plot_id"].to_numpy()[at]
    own = pd.DataFrame({"copy": copy, "plot_id": plot_id, "trait": values["trait"].cat.codes.to_numpy()})
    own = own[np.isin(copy, held["copy"].unique())]
    about = held.drop_duplicates("copy").reset_index(names="at")[["copy", "at", "downloaded", "file", "sheet"]]
    about["date"] = about["downloaded"].rank(method="dense")
    own["date"] = own["copy"].map(about.set_index("copy")["date"])
    own["newest"] = own["date"].fillna(own.groupby(["plot_id", "trait"])["date"].transform("max"))
    ranks = own.groupby(["copy", "trait"], as_index=False).agg(n=("plot_id", "size"), newest=("newest", "max"))
    ranks = ranks.merge(about).sort_values(["newest", "n", "file", "sheet"], na_position="first", ignore_index=True)
    own = own[["copy", "plot_id", "trait"]].reset_index(names="value")
    own = own.merge(ranks[["copy", "trait"]].reset_index(names="rank"))
    own["best"] = own.groupby(["plot_id", "trait"])["rank"].transform("max")
    beaten = own[own["rank"] < own["best"]].groupby(["rank", "best"], as_index=False).size()
    date, n = ranks["date"].to_numpy(), ranks["n"].to_numpy()
    is_replaced = (date[beaten["best"]] > date[beaten["rank"]]) | (beaten["size"] * 2 > n[beaten["rank"]])
    beaten = beaten.loc[is_replaced, ["rank", "best"]]
    left = own[own["rank"] == own["best"]].drop(columns=["best", "copy"]).merge(beaten)
    left = left.assign(copy=ranks["copy"].to_numpy()[left["best"]]).merge(held[["plot_id", "copy"]])
    for lost in (own[own["rank"] < own["best"]], left):
        winner[lost["value"]] = ranks["at"].to_numpy()[lost["best"]]
    return winner
