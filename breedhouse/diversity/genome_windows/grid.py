"""Windows of one width that do not overlap, and sums over the markers in each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import genome_order, ratio


@dataclass(frozen=True)
class Grid:
    windows: pd.DataFrame
    """chrom, start_bp and end_bp of each window that holds a marker, in the order of the genome."""
    width: int

    @classmethod
    def over(cls, markers: pd.DataFrame, width: int) -> "Grid":
        """A chromosome's windows begin at 1, 1 + width, and so on, as those of vcftools do."""
        starts = _starts(markers.iloc[genome_order(markers)], width)
        windows = starts.dropna().drop_duplicates(ignore_index=True).astype({"start_bp": np.int64})
        if windows.empty:
            raise NotEnoughDataError("No marker has a chromosome and a position in base pairs.")
        return cls(windows.assign(end_bp=windows["start_bp"] + width - 1), width)

    def locate(self, markers: pd.DataFrame) -> np.ndarray:
        """Each marker's row of `windows`, or −1."""
        numbered = self.windows.reset_index(names="window")
        return _starts(markers, self.width).merge(numbered, how="left")["window"].fillna(-1).to_numpy(np.int64)

    def sums(self, window: np.ndarray, values: np.ndarray) -> np.ndarray:
        """By window, of the values that are known. `window` is from `locate`."""
        counts = (window >= 0) & np.isfinite(values)
        return np.bincount(window[counts], values[counts], len(self.windows))

    def means(self, window: np.ndarray, values: np.ndarray) -> np.ndarray:
        """NaN for a window without a known value."""
        return ratio(self.sums(window, values), self.sums(window, np.isfinite(values)))


def _starts(markers: pd.DataFrame, width: int) -> pd.DataFrame:
    """Position 0 is how files say that they do not know."""
    pos = markers["pos"].astype("Int64")
    start = ((pos - 1) // width * width + 1).mask((pos < 1).fillna(False))
    return pd.DataFrame({"chrom": markers["chrom"].astype("str"), "start_bp": start})
