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
    kinds = {"rcbd": _complete, "alpha": _alpha, "augmented": _augmented, "prep": _partially_replicated}
    return kinds[options.kind](n_entries, n_checks, options, rng)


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
    if size and (n_clones % size or size == n_clones):
        clones = f"{n_clones:,} clones ({n_entries:,} entries and {n_checks:,} checks)"
        raise DesignError(
            f"{clones} do not fill two or more blocks of {size}. {_what_fits(n_entries, n_checks, size, 0)}"
        )
    n_blocks = n_clones // size if size else _usual_block_count(n_clones)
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
    if not n_checks:
        raise DesignError('An augmented design rests on its checks. Name some under `checks`, or use kind = "prep".')
    checks = np.repeat(np.arange(n_checks) + n_entries, 2 if n_checks == 1 else 1)
    n_blocks = _augmented_block_count(n_entries, len(checks), options)
    _require_size(n_entries + n_blocks * len(checks), n_blocks)
    while True:
        shares = np.array_split(rng.permutation(n_entries), n_blocks)
        yield [[np.concatenate([entries, checks]) for entries in shares]]


def _augmented_block_count(n_entries: int, check_plots: int, options: DesignOptions) -> int:
    asked = options.reps if options.reps != 1 else None  # `reps = 1` only says that the entries are unreplicated.
    if size := options.block_size:
        room = size - check_plots
        if room < 1 or n_entries % room or room == n_entries:
            cause = (
                f"{n_entries:,} entries do not fill two or more blocks of {size} with {check_plots} check plots each"
            )
            raise DesignError(f"{cause}. {_what_fits(n_entries, 0, size, check_plots)}")
        if asked not in (None, n_entries // room):
            raise DesignError(
                f"Blocks of {size} make {n_entries // room} blocks, not {asked}. Remove `reps` or `block_size`."
            )
        return n_entries // room
    if asked and asked > n_entries:
        raise DesignError(f"{n_entries:,} entries do not fill {asked} blocks. Set `reps` to {n_entries} or less.")
    wanted = max(math.ceil(ERROR_DF / (check_plots - 1)) + 1, math.ceil(n_entries / ENTRIES_PER_BLOCK))
    return asked or max(2, min(wanted, n_entries // check_plots))


def _partially_replicated(
    n_entries: int, n_checks: int, options: DesignOptions, rng: np.random.Generator
) -> Iterator[Replicates]:
    """The checks and some entries in every block, and the others once (Cullis et al. 2006).

    The entries take turns at being replicated, so that over the locations they get nearly equal numbers of plots.
    """
    n_blocks = max(2, options.reps or 2)
    n_repeated = max(1, round(options.share_replicated * n_entries))
    _require_size(n_entries - n_repeated + (n_repeated + n_checks) * n_blocks, n_blocks)
    checks = np.arange(n_checks) + n_entries
    queue = rng.permutation(n_entries)
    while True:
        singles = np.array_split(rng.permutation(queue[n_repeated:]), n_blocks)
        yield [[np.concatenate([entries, queue[:n_repeated], checks]) for entries in singles]]
        queue = np.roll(queue, -n_repeated)


def _what_fits(n_entries: int, n_checks: int, size: int, reserved: int) -> str:
    """Block sizes and numbers of entries near those asked for. `reserved` plots of each block are not to be filled."""
    total = n_entries + n_checks
    sizes = [room + reserved for room in range(2, total // 2 + 1) if total % room == 0]
    nearest = sorted(sorted(sizes, key=lambda other: abs(other - size))[:3])
    ways = [f"`block_size` = {' or '.join(map(str, nearest))}"] if nearest else []
    if (room := size - reserved) > 0:
        totals = sorted({max(2, total // room) * room, max(2, -(-total // room)) * room})
        ways.append(f"{' or '.join(f'{count - n_checks:,}' for count in totals if count > n_checks)} entries")
    return f"What would fit: {'; '.join([*ways, 'no `block_size`, for blocks that differ by one plot'])}."


def _require_size(n_plots: int, n_blocks: int) -> None:
    if n_plots > MAX_PLOTS or n_blocks > MAX_BLOCKS:
        raise DesignError(
            f"A trial would have {n_plots:,} plots in {n_blocks:,} blocks, and the limits are {MAX_PLOTS:,} and "
            f"{MAX_BLOCKS:,}. Split the entries into several designs, or use fewer replicates or larger blocks."
        )
