"""Which clones share a block, for each kind of design. Clones are numbers: the entries first, and then the checks."""

import math
from collections.abc import Iterator

import numpy as np

from breedhouse.errors import BreedhouseError
from breedhouse.trials.design.alpha import alpha_blocks
from breedhouse.trials.design.options import DesignOptions

MAX_BLOCKS = 1000
MAX_PLOTS = 20_000
"""In one trial."""
ERROR_DF = 10
"""The degrees of freedom for error that the checks of an augmented design should give."""
ENTRIES_PER_BLOCK = 20
Replicates = list[list[np.ndarray]]
"""The clones of each block of each replicate."""


class DesignError(BreedhouseError):
    """The settings ask for a plan that cannot be made. The message says what would fit."""

    is_wrong_use = True


def blocks_by_trial(
    n_entries: int, n_checks: int, options: DesignOptions, rng: np.random.Generator
) -> Iterator[Replicates]:
    """The blocks of one location after another, without end. The order within a block is not yet random."""
    _require_whole_blocks(n_entries, n_checks, options)
    return _of_kind(n_entries, n_checks, options, rng)


def blocks_of_sparse_trials(
    is_planted: np.ndarray, at_hand: np.ndarray, n_checks: int, options: DesignOptions, rng: np.random.Generator
) -> Iterator[Replicates]:
    """The blocks of each location, for the entries that `is_planted` gives it. `block_size` is then an upper limit.

    In `prep`, a location replicates the entries that have the fewest plots so far, among those with material to spare.
    """
    checks = np.arange(n_checks) + len(is_planted)
    n_plots = is_planted.sum(axis=1)
    extra = plots_per_entry(options, is_repeated=True) - 1
    sizes = sorted(set(is_planted.sum(axis=0).tolist()))
    layouts = {size: _of_kind(size, n_checks, options, rng) for size in sizes}
    for planted in is_planted.T:
        entries = rng.permutation(np.flatnonzero(planted))
        if options.kind == "prep":
            can_repeat = n_plots[entries] + extra <= at_hand[entries]
            entries = entries[np.lexsort((n_plots[entries], ~can_repeat))]
            n_repeated = min(_repeated_count(len(entries), options), int(can_repeat.sum()))
            n_plots[entries[:n_repeated]] += extra
            yield _prep_blocks(entries, n_repeated, checks, options, rng)
        else:
            clones = np.concatenate([entries, checks])
            yield [[clones[block] for block in replicate] for replicate in next(layouts[len(entries)])]


def plots_per_entry(options: DesignOptions, *, is_repeated: bool = False) -> int:
    """In one trial. `is_repeated` matters in `prep` alone."""
    if options.kind == "prep":
        return max(2, options.reps or 2) if is_repeated else 1
    return 1 if options.kind == "augmented" else options.reps or 2


def plots_in_trial(n_entries: int, n_checks: int, options: DesignOptions) -> int:
    if options.kind == "augmented":
        check_plots = _check_plots(n_checks)
        return n_entries + check_plots * _augmented_block_count(n_entries, check_plots, options)
    n_repeated = _repeated_count(n_entries, options) if options.kind == "prep" else n_entries
    return n_entries - n_repeated + (n_repeated + n_checks) * plots_per_entry(options, is_repeated=True)


def _of_kind(n_entries: int, n_checks: int, options: DesignOptions, rng: np.random.Generator) -> Iterator[Replicates]:
    kinds = {"rcbd": _complete, "alpha": _alpha, "augmented": _augmented, "prep": _partially_replicated}
    return kinds[options.kind](n_entries, n_checks, options, rng)


def _require_whole_blocks(n_entries: int, n_checks: int, options: DesignOptions) -> None:
    if not (size := options.block_size):
        return
    if options.kind == "alpha":
        n_clones = n_entries + n_checks
        if n_clones >= 4 and (n_clones % size or size == n_clones):
            clones = f"{n_clones:,} clones ({n_entries:,} entries and {n_checks:,} checks)"
            raise DesignError(
                f"{clones} do not fill two or more blocks of {size}. {_what_fits(n_entries, n_checks, size, 0)}"
            )
        return
    check_plots = _check_plots(n_checks)
    room = size - check_plots
    if room < 1 or n_entries % room or room == n_entries:
        raise _unfilled(n_entries, size, check_plots)
    if options.reps not in (None, 1, n_entries // room):
        raise DesignError(
            f"Blocks of {size} make {n_entries // room} blocks, not {options.reps}. Remove `reps` or `block_size`."
        )


def _unfilled(n_entries: int, size: int, check_plots: int) -> DesignError:
    cause = f"{n_entries:,} entries do not fill two or more blocks of {size} with {check_plots} check plots each"
    return DesignError(f"{cause}. {_what_fits(n_entries, 0, size, check_plots)}")


def _complete(n_entries: int, n_checks: int, options: DesignOptions, _: np.random.Generator) -> Iterator[Replicates]:
    n_reps = options.reps or 2
    _require_size((n_entries + n_checks) * n_reps, n_reps)
    while True:
        yield [[np.arange(n_entries + n_checks)] for _ in range(n_reps)]


def _alpha(n_entries: int, n_checks: int, options: DesignOptions, rng: np.random.Generator) -> Iterator[Replicates]:
    n_clones = n_entries + n_checks
    n_reps = options.reps or 2
    if not 2 <= n_reps <= 10:
        raise DesignError('An alpha design has 2 to 10 replicates. Change `reps`, or use kind = "rcbd".')
    if n_clones < 4:
        raise DesignError(f'{n_clones} clones are too few for incomplete blocks. Use kind = "rcbd".')
    size = options.block_size
    n_blocks = min(max(2, -(-n_clones // size)), n_clones // 2) if size else _usual_block_count(n_clones)
    _require_size(n_clones * n_reps, n_blocks * n_reps)
    blocks = alpha_blocks(n_clones, n_reps, n_blocks, rng)
    while True:
        clones_in_order = rng.permutation(n_clones)
        yield [
            [clones_in_order[own == block] for block in rng.permutation(n_blocks)] for own in rng.permutation(blocks)
        ]


def _usual_block_count(n_clones: int) -> int:
    """Blocks of about the square root of the clones, and of one size where a count near that allows it."""
    root = math.sqrt(n_clones)
    even = [count for count in range(math.ceil(root), int(1.4 * root) + 1) if n_clones % count == 0]
    return min(even[0] if even else math.ceil(root), n_clones // 2)


def _augmented(n_entries: int, n_checks: int, options: DesignOptions, rng: np.random.Generator) -> Iterator[Replicates]:
    """Each entry once, and each check in every block (Federer 1956). A lone check stands twice, to give an error."""
    checks = np.resize(np.arange(n_checks) + n_entries, _check_plots(n_checks))
    n_blocks = _augmented_block_count(n_entries, len(checks), options)
    if n_blocks > n_entries:
        raise DesignError(f"{n_entries:,} entries do not fill {n_blocks} blocks. Set `reps` to {n_entries} or less.")
    _require_size(n_entries + n_blocks * len(checks), n_blocks)
    while True:
        shares = np.array_split(rng.permutation(n_entries), n_blocks)
        yield [[np.concatenate([entries, checks]) for entries in shares]]


def _check_plots(n_checks: int) -> int:
    """In each block of an augmented design."""
    if not n_checks:
        raise DesignError('An augmented design needs checks. Name some under `checks`, or use kind = "prep".')
    return max(2, n_checks)


def _augmented_block_count(n_entries: int, check_plots: int, options: DesignOptions) -> int:
    asked = options.reps if options.reps != 1 else None  # `reps = 1` only says that the entries are unreplicated.
    if size := options.block_size:
        if size <= check_plots:
            raise _unfilled(n_entries, size, check_plots)
        return max(2, -(-n_entries // (size - check_plots)))
    wanted = max(math.ceil(ERROR_DF / (check_plots - 1)) + 1, math.ceil(n_entries / ENTRIES_PER_BLOCK))
    return asked or max(2, min(wanted, n_entries // check_plots))


def _partially_replicated(
    n_entries: int, n_checks: int, options: DesignOptions, rng: np.random.Generator
) -> Iterator[Replicates]:
    """The checks and some entries in every block, and the others once (Cullis et al. 2006).

    The entries take turns at being replicated, so that over the locations they get nearly equal numbers of plots.
    """
    n_repeated = _repeated_count(n_entries, options)
    queue = rng.permutation(n_entries)
    while True:
        yield _prep_blocks(queue, n_repeated, np.arange(n_checks) + n_entries, options, rng)
        queue = np.roll(queue, -n_repeated)


def _repeated_count(n_entries: int, options: DesignOptions) -> int:
    return max(1, round(options.share_replicated * n_entries))


def _prep_blocks(
    entries: np.ndarray, n_repeated: int, checks: np.ndarray, options: DesignOptions, rng: np.random.Generator
) -> Replicates:
    """The first `n_repeated` entries stand in every block."""
    n_blocks = plots_per_entry(options, is_repeated=True)
    if not n_repeated and not len(checks):
        raise DesignError("A trial would have no clone in more than one plot. Name `checks`, or give more material.")
    _require_size(len(entries) - n_repeated + (n_repeated + len(checks)) * n_blocks, n_blocks)
    singles = np.array_split(rng.permutation(entries[n_repeated:]), n_blocks)
    return [[np.concatenate([own, entries[:n_repeated], checks]) for own in singles]]


def _what_fits(n_entries: int, n_checks: int, size: int, reserved: int) -> str:
    """Block sizes and numbers of entries near those asked for. `reserved` plots of each block are not to be filled."""
    total = n_entries + n_checks
    sizes = [room + reserved for room in range(2, total // 2 + 1) if total % room == 0]
    nearest = sorted(sorted(sizes, key=lambda other: abs(other - size))[:3])
    ways = [f"`block_size` = {' or '.join(map(str, nearest))}"] if nearest else []
    if (room := size - reserved) > 0:
        totals = sorted({max(2, total // room) * room, max(2, -(-total // room)) * room})
        ways.append(f"{' or '.join(f'{count - n_checks:,}' for count in totals if count > n_checks)} entries")
    return f"What would fit: {'; '.join([*ways, 'no `block_size`, so that blocks may differ in size by one plot'])}."


def _require_size(n_plots: int, n_blocks: int) -> None:
    if n_plots > MAX_PLOTS or n_blocks > MAX_BLOCKS:
        raise DesignError(
            f"A trial would have {n_plots:,} plots in {n_blocks:,} blocks, and the limits are {MAX_PLOTS:,} and "
            f"{MAX_BLOCKS:,}. Split the entries into several designs, or use fewer replicates or larger blocks."
        )
