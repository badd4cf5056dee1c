"""Phase at two bits a call: 0 for none, 1 for `1|0` and 2 for `0|1`, with the first sample in the lowest bits."""

import numpy as np

_SIGNS = np.array([0, 1, -1, 0], np.int8)


def pack_phase(signs: np.ndarray) -> np.ndarray:
    """From markers × samples of −1, 0 and 1."""
    bits = np.stack([signs > 0, signs < 0], axis=2).reshape(len(signs), -1)
    return np.packbits(bits, axis=1, bitorder="little")


def unpack_phase(packed: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Markers × some samples."""
    return _SIGNS[packed.take(samples // 4, axis=1) >> (2 * (samples % 4)).astype(np.uint8) & 3]
