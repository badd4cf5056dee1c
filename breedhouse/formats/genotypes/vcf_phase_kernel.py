"""The compiled inner loop of the reader of phase."""

import numpy as np
from numba import njit

TAB, COLON, BAR, ZERO, ONE, NINE = b"\t:|019"


@njit(cache=True, nogil=True)
def parse_phase(text: np.ndarray, gt_at: int, ps_at: int, signs: np.ndarray, phase_sets: np.ndarray) -> None:
    """From one line's calls, mark `1|0` with 1 and `0|1` with −1, and read PS. Both arrays start as zeros."""
    sample = field = 0
    for at in range(len(text)):
        if text[at] == TAB:
            sample += 1
            field = 0
            if sample == len(signs):
                return
        elif text[at] == COLON:
            field += 1
        elif field == ps_at and ZERO <= text[at] <= NINE:
            phase_sets[sample] = (phase_sets[sample] * 10 + text[at] - ZERO) % (1 << 31)
        elif field == gt_at and text[at] == BAR and 0 < at < len(text) - 1:
            if text[at - 1] == ONE and text[at + 1] == ZERO:
                signs[sample] = 1
            elif text[at - 1] == ZERO and text[at + 1] == ONE:
                signs[sample] = -1
