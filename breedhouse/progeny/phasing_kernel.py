"""The compiled loops of the embedded phaser, each for one linkage group."""

import numpy as np
from numba import njit

from breedhouse.genotypes.bits_kernel import ones

N_STATES = 64
"""As many as a word has bits: `mosaics` keeps sets of states in words."""
SWITCHES_PER_MORGAN = 30.0
"""How often a haplotype passes from copying one state to another."""
MIN_SWITCH = 0.0005
"""The chance of that between markers which the map puts at one place."""
MISMATCH = 0.002
"""The chance that a haplotype differs from the state that it copies, in one step."""
TWIN_WORDS = 3
"""Genotypes are compared over this many words on either side."""
_TWIN_SPAN = np.uint64(2 * TWIN_WORDS + 1)
TWIN_DIFFERENCE = 0.15
"""A clone that differs at fewer than this share of the heterozygous markers has the same two haplotypes here."""


@njit("int64[::1](int64, int64)", cache=True)
def _integers(length: int, value: int) -> np.ndarray:
    """Compiles faster than `np.full`."""
    values = np.empty(length, np.int64)
    for at in range(length):
        values[at] = value
    return values


@njit(cache=True, nogil=True, error_model="numpy")
def sweep(dosages: np.ndarray, known: np.ndarray, signs: np.ndarray) -> None:
    """A first phase, marker by marker: each haplotype takes the allele of those that share most of its past.

    All arrays are markers × clones. The clearest votes are counted first, and then vote themselves.
    """
    n_markers, n_clones = dosages.shape
    order = _integers(2 * n_clones, 0)
    rank = _integers(2 * n_clones, 0)
    later = _integers(2 * n_clones, 0)
    alleles = _integers(2 * n_clones, 0)
    undecided = _integers(n_clones, 0)
    for haplotype in range(len(order)):
        order[haplotype] = rank[haplotype] = haplotype
    for marker in range(n_markers):
        n_undecided = 0
        for clone in range(n_clones):
            given = signs[marker, clone] * (known[marker, clone] != 0)
            alleles[2 * clone] = dosages[marker, clone] - 1 + given
            alleles[2 * clone + 1] = dosages[marker, clone] - 1 - given
            undecided[n_undecided] = clone
            n_undecided += alleles[2 * clone] == 0
        for needed in (9, 6, 4, 2, 1, 0):
            n_voting, n_undecided = n_undecided, 0
            for turn in range(n_voting):
                clone, votes = undecided[turn], 0
                for step in (-2, -1, 1, 2):
                    shift = step - len(order) * (step > 0)  # The order is a ring.
                    first, second = order[rank[2 * clone] + shift], order[rank[2 * clone + 1] + shift]
                    votes += (3 - abs(step)) * (alleles[first] - alleles[second])
                if abs(votes) >= needed:
                    if votes:
                        signs[marker, clone] = 1 if votes > 0 else -1
                    alleles[2 * clone] = signs[marker, clone]
                    alleles[2 * clone + 1] = -signs[marker, clone]
                else:
                    undecided[n_undecided] = clone
                    n_undecided += 1
        n_early = n_later = 0
        for place in range(len(order)):
            haplotype = order[place]
            order[n_early] = later[n_later] = haplotype
            n_early += alleles[haplotype] < 0
            n_later = place + 1 - n_early
        for place in range(len(order)):
            if place >= n_early:
                order[place] = later[place - n_early]
            rank[order[place]] = place


@njit(cache=True, nogil=True)
def neighbours_of(blocks: np.ndarray, backwards: bool) -> np.ndarray:
    """Blocks × haplotypes × 4: those that share the longest stretch up to the block's end.

    `blocks` has a byte for each block of 8 markers and each haplotype. A stable counting sort keeps them in order.
    """
    n_blocks, n = blocks.shape
    neighbours = np.empty((n_blocks, n, 4), np.uint32)
    order, before, places = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(257, np.uint32)
    for place in range(n):
        order[place] = place
    for count in range(n_blocks):
        block = n_blocks - 1 - count if backwards else count
        alleles, nearest = blocks[block], neighbours[block]
        for byte in range(257):
            places[byte] = 0
        for place in range(n):
            before[place] = order[place]
            places[alleles[place] + 1] += 1
        for byte in range(256):
            places[byte + 1] += places[byte]
        for haplotype in before:
            byte = alleles[haplotype]
            order[places[byte]] = haplotype
            places[byte] += 1
        for place in range(n):  # The order is mirrored at its ends.
            haplotype = order[place]
            nearest[haplotype, 0] = order[abs(place - 1)]
            nearest[haplotype, 1] = order[n - 1 - abs(n - 2 - place)]
            nearest[haplotype, 2] = order[abs(place - 2)]
            nearest[haplotype, 3] = order[n - 1 - abs(n - 3 - place)]
    return neighbours


@njit(cache=True, nogil=True, error_model="numpy")
def mosaics(
    clone: int, neighbours: np.ndarray, words: np.ndarray, hets: np.ndarray, homozygous: np.ndarray
) -> np.ndarray:
    """Words × states: the haplotypes that a clone may copy. A new neighbour takes the state that is longest unused.

    Duplicates, and sibs where they share both haplotypes, are passed over: they would confirm each other's errors.
    `hets` and `homozygous` have `TWIN_WORDS` empty words at either end.
    """
    n_words = words.shape[1]
    state_of = _integers(len(words) + 1, -1)
    holder = _integers(N_STATES, len(words))
    # `seen[1 + block]` has a bit for each state that was last seen in that block. The lowest of the oldest goes first.
    seen, last_seen, oldest = _integers(len(neighbours) + 1, 0), _integers(N_STATES, 0), 0
    seen[0] = -1
    # At first, 1 + the haplotype that takes over a state at that word, or 0.
    states = np.zeros((n_words + 1, N_STATES), np.uint32)
    n_taken = 0
    for block in range(len(neighbours)):
        near, n_hets = np.uint64(block // 4), 0
        for w in range(_TWIN_SPAN):
            n_hets += ones(np.uint64(hets[clone, near + w]))
        for choice in range(8):
            haplotype = neighbours[block, 2 * clone + choice % 2, choice // 2]
            state = state_of[haplotype]
            if state < 0:
                other, different = np.uint64(haplotype // 2), 0
                for w in range(_TWIN_SPAN):
                    at = near + w
                    differs = (hets[clone, at] ^ hets[other, at]) | (homozygous[clone, at] ^ homozygous[other, at])
                    different += ones(np.uint64(differs))
                if different <= TWIN_DIFFERENCE * n_hets:
                    continue
                while not seen[oldest]:
                    oldest += 1
                state = ones(np.uint64(~seen[oldest] & (seen[oldest] - 1)))
                handover = (oldest + block + 3) // 8 if oldest else 0
                states[handover, state] = haplotype + 1
                state_of[holder[state]] = -1
                holder[state], state_of[haplotype] = haplotype, state
                n_taken += 1
            seen[last_seen[state]] &= ~(1 << state)
            seen[block + 1] |= 1 << state
            last_seen[state] = block + 1
    for state in range(N_STATES if n_taken else 0):
        holder[state] = states[0, state % n_taken]  # With too few neighbours, some serve twice.
    for word in range(n_words if n_taken else 0):
        for state in range(N_STATES):
            holder[state] = states[word, state] or holder[state]
        for state in range(N_STATES):
            states[word, state] = words[np.uint64(holder[state] - 1), word]
    return states[:n_words]


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def link_odds(
    states: np.ndarray,
    homozygous: np.ndarray,
    het_words: np.ndarray,
    hets: np.ndarray,
    signs: np.ndarray,
    is_joined: np.ndarray,
    settled: np.ndarray,
    morgans: np.ndarray,
) -> np.ndarray:
    """For each heterozygous marker, the log odds that its phase against the one before is right.

    Three chains run over the states: one sees only homozygous markers, and one for each haplotype also sees the run of
    joined heterozygous markers that it is in. A step is a word of markers, cut before each heterozygous one.
    But a link whose `settled` odds are above 0 keeps them, and its marker is read in the same step as the one before.
    """
    n_words, n_states = states.shape
    n_hets = len(hets)
    starts = _integers(n_words + n_hets + 1, 0)
    het_at = _integers(n_words + n_hets + 1, -1)
    het_bits = _integers(n_words + n_hets + 1, 0)
    first_alleles = _integers(n_words + n_hets + 1, 0)
    odds = settled.copy()
    n_steps = 0
    het = 0
    for word in range(n_words):
        starts[n_steps] = 32 * word
        n_steps += 1
        while het < n_hets and hets[het] // 32 == word:
            bit = hets[het] % 32
            if settled[het] <= 0:
                n_steps += bit > 0
                starts[n_steps - 1] = hets[het]
                het_at[n_steps - 1] = het
            het_bits[n_steps - 1] |= 1 << bit
            first_alleles[n_steps - 1] |= int(signs[het] > 0) << bit
            het += 1
    starts[n_steps] = len(morgans)

    one = np.float32(1)
    wrong = np.float32(MISMATCH)
    ahead = np.empty((n_hets, 2, n_states), np.float32)
    for is_forward in range(2):
        chains = np.zeros((3, n_states), np.float32)
        plain_total = first_total = second_total = one
        is_cut = True
        for count in range(n_steps):
            step = count if is_forward else n_steps - 1 - count
            marker = starts[step]
            het = het_at[step]
            word = marker // 32
            switch = one
            if count:
                last = starts[step - 1 if is_forward else step + 1]
                distance = SWITCHES_PER_MORGAN * abs(morgans[marker] - morgans[last])
                switch = np.float32(MIN_SWITCH + (1 - MIN_SWITCH) * distance / (1 + distance))
            fresh = switch / np.float32(n_states)
            plain_stay = (one - switch) / plain_total
            first_stay = (one - switch) / first_total
            second_stay = (one - switch) / second_total

            if het >= 0 and is_forward:
                keep_first = keep_second = turn_first = turn_second = np.float32(0)
                for k in range(n_states):
                    first = chains[1, k] * first_stay + fresh
                    second = chains[2, k] * second_stay + fresh
                    keep_first += first * ahead[het, 0, k]
                    keep_second += second * ahead[het, 1, k]
                    turn_first += first * ahead[het, 1, k]
                    turn_second += second * ahead[het, 0, k]
                odds[het] = np.log((keep_first / turn_first) * (keep_second / turn_second))
                if odds[het] < 0:  # The link will be turned, so the later ones are judged as if it were.
                    for k in range(n_states):
                        chains[1, k], chains[2, k] = chains[2, k], chains[1, k]
                    first_stay, second_stay = second_stay, first_stay
                is_cut = not is_joined[het]
            if is_cut:
                for k in range(n_states):
                    chains[1, k] = chains[0, k]
                    chains[2, k] = chains[0, k]
                first_stay = second_stay = plain_stay
            is_cut = het >= 0 and not is_forward and not is_joined[het]

            bits = np.uint32(het_bits[step])
            mask = np.uint32(
                (((1 << (starts[step + 1] - marker)) - 1) << (marker % 32)) & ~het_words[TWIN_WORDS + word]
            )
            wanted = np.uint32(homozygous[TWIN_WORDS + word] | first_alleles[step])
            plain_total = first_total = second_total = np.float32(0)
            for k in range(n_states):
                differs = np.uint32(states[word, k] ^ wanted)
                fit = wrong if np.uint32(differs & mask) else one
                others = np.uint32(differs & bits)
                plain = (chains[0, k] * plain_stay + fresh) * fit
                first = (chains[1, k] * first_stay + fresh) * fit * (wrong if others != 0 else one)
                second = (chains[2, k] * second_stay + fresh) * fit * (wrong if others != bits else one)
                chains[0, k] = plain
                chains[1, k] = first
                chains[2, k] = second
                plain_total += plain
                first_total += first
                second_total += second
            if het >= 0 and not is_forward:
                for k in range(n_states):
                    ahead[het, 0, k] = chains[1, k]
                    ahead[het, 1, k] = chains[2, k]
    return odds


@njit(cache=True, nogil=True, error_model="numpy")
def best_path(signs: np.ndarray, odds: np.ndarray, evidence: np.ndarray, sureness: np.ndarray) -> None:
    """Turn `signs` so that they agree best with the links' odds and the known phase (Viterbi), and fill `sureness`."""
    n_hets = len(signs)
    came_turned = np.empty((n_hets, 2), np.uint8)
    kept = turned = 0.0
    for het in range(n_hets):
        link = odds[het] / 2
        known = signs[het] * evidence[het] / 2
        came_turned[het, 0] = turned - link > kept + link
        came_turned[het, 1] = turned + link > kept - link
        kept, turned = max(kept + link, turned - link) + known, max(turned + link, kept - link) - known
    is_turned = np.uint8(turned > kept)
    for het in range(n_hets - 1, -1, -1):
        before = came_turned[het, is_turned]
        sureness[het] = odds[het] if before == is_turned else -odds[het]
        if is_turned:
            signs[het] = -signs[het]
        if het and evidence[het] != 0 and evidence[het - 1] != 0:
            sureness[het] += min(abs(evidence[het]), abs(evidence[het - 1]))
        is_turned = before


@njit(cache=True, nogil=True, error_model="numpy")
def phase_round(
    clones: np.ndarray,
    n_hets: np.ndarray,
    hets: np.ndarray,
    is_joined: np.ndarray,
    settled: np.ndarray,
    evidence: np.ndarray,
    neighbours: np.ndarray,
    words: np.ndarray,
    het_words: np.ndarray,
    homozygous: np.ndarray,
    morgans: np.ndarray,
    signs: np.ndarray,
    sureness: np.ndarray,
) -> None:
    """Weigh and turn the links of some clones, in `signs` and `sureness`. Threads can run it side by side."""
    for row, clone in enumerate(clones):
        at = hets[row, : n_hets[row]]
        own = np.empty(len(at), np.int8)
        for het in range(len(at)):
            own[het] = signs[clone, at[het]]
        states = mosaics(clone, neighbours, words, het_words, homozygous)
        odds = link_odds(states, homozygous[clone], het_words[clone], at, own, is_joined[row], settled[row], morgans)
        best_path(own, odds, evidence[row], sureness[row])
        for het in range(len(at)):
            signs[clone, at[het]] = own[het]
