"""The compiled inner loop of `packing.unpacked`."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def count_others(codes: np.ndarray) -> int:
    """The 3s of all rows, with those that fill up their last bytes."""
    count = 0
    for code in codes.ravel():
        both = code & (code >> 1)
        count += (both & 1) + (both >> 2 & 1) + (both >> 4 & 1) + (both >> 6 & 1)
    return count


@njit(cache=True, nogil=True)
def fill_rows(others: np.ndarray, codes: np.ndarray, word_of: np.ndarray, width: int, words: np.ndarray) -> int:
    """Returns the number of `others` that the rows ask for."""
    taken = 0
    for row in range(len(codes)):
        cells = words[row].view(np.uint8)
        for at in range(codes.shape[1]):
            code = codes[row, at]
            words[row, at] = word_of[code]
            if code & (code >> 1) & 0x55:
                for quarter in range(min(4, width - 4 * at)):
                    if code >> (6 - 2 * quarter) & 3 == 3:
                        cells[4 * at + quarter] = others[taken] if taken < len(others) else 0
                        taken += 1
    return taken
