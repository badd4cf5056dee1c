"""The compiled inner loop of the VCF reader."""

import numpy as np
from numba import njit

from breedhouse.genotypes.matrix import FULL, MISSING

TAB, COLON, COMMA, DOT, SLASH, BAR, ZERO, NINE, MINUS, N, E = b"\t:,./|09-NE"
P, A, S = b"PAS"
BAD_GENOTYPE, OTHER_PLOIDY, BAD_DOSAGE, SURPLUS, NO_SUCH_ALLELE = -3, -4, -5, -6, -7
N_TALLIES = 7
BY_GT, HAPLOID, FAILED, WITH_SURPLUS, UNLISTED, HIGH_DS, HIGH_GT = np.arange(N_TALLIES)
"""The rows of `tally`. Each holds a count, and the line and the sample of the first. They are NumPy integers,
since numba compiles a function again for each plain one that it is called with.

A call is high if it is above 1 in a diploid, or above 2 in a polyploid: where a DS on too short a scale never is.
"""


@njit(cache=True, nogil=True, forceinline=True)
def _genotype(text: np.ndarray, start: int, end: int, ploidy: int, unit: int) -> tuple[int, int, int]:
    """The call for the first ALT allele, the number of alleles, and the highest allele number.

    A half-missing call is missing; a haploid one counts as homozygous. Since VCF 4.4 a phase mark may come first.
    """
    alleles, count, highest, missing, at = 0, 0, 0, False, start
    if end - start > 1 and (text[at] == SLASH or text[at] == BAR):
        at += 1
    while at < end:
        first, index = at, 0
        while at < end and text[at] != SLASH and text[at] != BAR:
            if ZERO <= text[at] <= NINE:
                index = min(index * 10 + text[at] - ZERO, 9999)
            elif text[first] == DOT or text[first] == N:
                missing = True
            else:
                return BAD_GENOTYPE, 0, 0
            at += 1
        if at == first or at == end - 1:
            return BAD_GENOTYPE, 0, 0
        alleles += 1
        count += index == 1
        highest = max(highest, index)
        at += 1
    if missing or alleles == 0:
        return MISSING, 0, 0
    if alleles != 1 and alleles != ploidy:
        return OTHER_PLOIDY, alleles, highest
    return count * unit * (ploidy if alleles == 1 else 1), alleles, highest


@njit(cache=True, nogil=True, forceinline=True)
def _has_failed(text: np.ndarray, start: int, end: int) -> bool:
    """Whether FT is anything but `PASS` or `.`."""
    if end - start == 4 and text[start] == P and text[start + 1] == A and text[start + 2] == S:
        return text[start + 3] != S
    return end > start and text[start] != DOT


@njit(cache=True, nogil=True, forceinline=True)
def _note(tally: np.ndarray, kind: np.integer, line: int, sample: int) -> None:
    if tally[kind, 0] == 0:
        tally[kind, 1] = line
        tally[kind, 2] = sample
    tally[kind, 0] += 1


@njit(cache=True, nogil=True, forceinline=True)
def _dosage(text: np.ndarray, start: int, end: int, ploidy: int, unit: int) -> int:
    if (
        start == end
        or text[start] & 0xDF == N
        or (text[start] == DOT and (start + 1 == end or text[start + 1] == COMMA))
    ):
        return MISSING
    value, place, at = 0.0, 0.0, start
    while at < end and text[at] != COMMA and text[at] & 0xDF != E:
        if text[at] == DOT and place == 0.0:
            place = 1.0
        elif not ZERO <= text[at] <= NINE:
            return BAD_DOSAGE
        elif place == 0.0:
            value = value * 10 + (text[at] - ZERO)
        else:
            place *= 0.1
            value += place * (text[at] - ZERO)
        at += 1
    if at < end and text[at] != COMMA:
        if at == start or at + 2 > end:
            return BAD_DOSAGE
        value *= 10.0 ** (_total(text, at + 1, end) * (-1 if text[at + 1] == MINUS else 1))
    return int(value * unit + 0.5) if value < ploidy + 0.005 else BAD_DOSAGE


@njit(cache=True, nogil=True, forceinline=True)
def _total(text: np.ndarray, start: int, end: int) -> int:
    """The sum of comma-separated whole numbers."""
    total, value = 0, 0
    for at in range(start, end):
        if text[at] == COMMA:
            total, value = total + value, 0
        elif ZERO <= text[at] <= NINE:
            value = min(value * 10 + text[at] - ZERO, 10**9)
    return total + value


@njit(cache=True, nogil=True)
def parse_plain(text: np.ndarray, layout: np.ndarray, calls: np.ndarray, is_read: np.ndarray) -> None:
    """The usual lines of diploids, `0/1` or `./.` and a tab throughout, without a branch. `is_read` marks them.

    A file of only such lines never needs `parse_calls`, which takes many times longer to compile.
    """
    n_samples = calls.shape[1]
    for row in range(len(layout)):
        start, end = layout[row, 1], layout[row, 2]
        if layout[row, 4] != 0 or end - start != 4 * n_samples - 1:
            continue
        line, odd = text[start:end], False
        for sample in range(n_samples):
            first, middle, second = line[4 * sample], line[4 * sample + 1], line[4 * sample + 2]
            called, gap = ((first & 0xFE) == ZERO) & ((second & 0xFE) == ZERO), (first == DOT) & (second == DOT)
            odd |= not ((called | gap) & ((middle == SLASH) | (middle == BAR)))
            calls[row, sample] = MISSING if gap else ((first & 1) + (second & 1)) * (FULL // 2)
        for sample in range(n_samples - 1):
            odd |= line[4 * sample + 3] != TAB
        is_read[row] = not odd


@njit(cache=True, nogil=True)
def parse_calls(
    text: np.ndarray,
    layout: np.ndarray,
    rows: np.ndarray,
    ploidy: int,
    unit: int,
    calls: np.ndarray,
    depth: np.ndarray,
    tally: np.ndarray,
) -> tuple[int, int, int]:
    """Fill some `rows` of `calls` and `depth`, and add to `tally`. Returns a problem code, its row and its sample."""
    n_samples = calls.shape[1]
    full = ploidy * unit
    high = unit if ploidy == 2 else 2 * unit
    hard = np.empty(n_samples, np.uint8)
    for row in rows:
        line, at, end, n_alts, gt_at, ds_at, dp_at, ad_at, ft_at, n_fields = layout[row]
        depth_at = dp_at if dp_at >= 0 else ad_at
        reads, with_depth, agreeing = 0, 0, 0
        n_haploid, n_whole, n_high, highest_ds = 0, 0, 0, 0
        for sample in range(n_samples):
            if at > end or (at == end and sample == n_samples - 1):
                return 1, row, sample
            gt, alleles, highest = MISSING, 0, 0
            ds, own_reads, failed, field = MISSING, -1, False, 0
            while True:
                start = at
                while at < end and text[at] != COLON and text[at] != TAB:
                    at += 1
                if field == gt_at:
                    gt, alleles, highest = _genotype(text, start, at, ploidy, unit)
                elif field == ds_at:
                    ds = _dosage(text, start, at, ploidy, unit)
                elif field == depth_at and at > start and ZERO <= text[start] <= NINE:
                    own_reads = _total(text, start, at)
                elif field == ft_at:
                    failed = _has_failed(text, start, at)
                at, field = at + 1, field + 1
                if at > end or text[at - 1] == TAB:
                    break
            if field > n_fields:  # Only the first part can be trusted to be in its place.
                if gt_at != 0:
                    return -SURPLUS, row, sample
                ds, own_reads, failed = MISSING, -1, False
                _note(tally, WITH_SURPLUS, line, sample)
            if gt < 0 or ds < 0:
                return -(gt if gt < 0 else ds), row, sample
            if own_reads >= 0:
                reads += own_reads
                with_depth += 1
            if highest > n_alts:
                if alleles == 1:
                    return -NO_SUCH_ALLELE, row, sample
                gt, ds = MISSING, MISSING
                _note(tally, UNLISTED, line, sample)
            if failed:
                gt, ds = MISSING, MISSING
                _note(tally, FAILED, line, sample)
            n_whole += alleles == ploidy
            if alleles == 1:
                n_haploid += 1
                _note(tally, HAPLOID, line, sample)
                ds = ploidy * ds if ds <= unit and abs(ploidy * ds - gt) <= full // 2 else MISSING
            elif ds != MISSING:
                highest_ds = max(highest_ds, ds)
                n_high += high < gt <= full
                if gt == 0 or gt == full or (ploidy > 2 and gt != MISSING):
                    agreeing += 1 if abs(ds - gt) <= unit else -1
            hard[sample] = gt
            calls[row, sample] = gt if ds == MISSING else ds
        if at < end:
            return 2, row, 0
        if n_haploid and not n_whole and highest_ds <= unit:  # Then `.` is haploid too.
            for sample in range(n_samples):
                if hard[sample] == MISSING and calls[row, sample] != MISSING:
                    calls[row, sample] *= ploidy
        if agreeing < 0:
            for sample in range(n_samples):
                calls[row, sample] = hard[sample]
            _note(tally, BY_GT, line, 0)
        if agreeing >= 0 or ploidy > 2:
            tally[HIGH_DS, 0] += highest_ds > high
            tally[HIGH_GT, 0] += n_high
        depth[row] = reads / n_samples if with_depth else np.nan
    return 0, 0, 0
