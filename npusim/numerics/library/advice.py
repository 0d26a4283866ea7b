"""The scratch sizes that the vendor's host library advises, as (most that is useful, least) in bytes.

They follow asc-devkit's `impl/adv_api/tiling`. They are not always what the kernel side needs: most minimums
are twice the size that works, and some maximums still leave more than one pass.
"""

import math
from collections.abc import Sequence

from npusim.numerics.library.scratch import BLOCK_BYTES, REPEAT_BYTES, align

#: The advice is a multiple of the source's size: this one for four-byte elements, and this one for others.
_FACTORS = {
    "Sin": (3, 8),
    "Cos": (3, 8),
    "Tan": (4, 10),
    "Asin": (2, 6),
    "Acos": (2, 6),
    "Atan": (5, 12),
    "Tanh": (1, 4),
    "Asinh": (3, 3),
    "Acosh": (1, 2),
    "Sigmoid": (1, 1),
    "Erf": (3, 8),
    "Log": (0, 0),
    "Log2": (0, 1),
    "Log10": (0, 0),
    "Floor": (0, 2),
    "Ceil": (1, 2),
    "Round": (0, 1),
    "Trunc": (1, 2),
    "Sign": (3, 3),
    "Sinh": (1, 4),
    "Cosh": (2, 6),
    "Atanh": (1, 4),
    "Erfc": (7, 16),
    "Frac": (0, 4),
    "Fmod": (1, 8),
    "Xor": (1, 1),
    "Clamp": (1, 1),
    "Axpy": (1, 4),
    "Exp": (3, 8),
    "SwiGLU": (0, 6),
    "GeGLU": (0, 4),
    "ReGlu": (0, 6),
}


def advice(name: str, count: int, itemsize: int, reuse: bool = False) -> tuple[int, int]:
    """For a function of one tensor."""
    if "Gelu" in name:
        return max(12 * count, 3 * REPEAT_BYTES), 3 * REPEAT_BYTES
    if name == "Exp":
        arrays = 4 if itemsize == 2 else 3 - reuse
        return arrays * max(4 * count, REPEAT_BYTES), arrays * REPEAT_BYTES
    if itemsize == 4 and name in ("ReGlu", "Axpy"):
        return (REPEAT_BYTES if name == "ReGlu" else 0,) * 2
    factor = 2 if reuse and itemsize == 4 and name in ("Sin", "Cos") else _FACTORS[name][itemsize != 4]
    least = factor * REPEAT_BYTES
    if name == "Acosh":
        return max(factor * count, REPEAT_BYTES) * itemsize, least
    return max(factor * count * (4 if name == "Log2" else itemsize), least), least


def live_tensors(name: str, itemsize: int) -> int:
    """How many tensors of the source's size a function of one tensor is said to keep in its scratch."""
    return _FACTORS[name][itemsize != 4] * (2 if name == "Log2" else 1)


def power_live_tensors(itemsize: int, integer: bool, with_scalar: bool) -> tuple[int, int]:
    """The same for Power on the chips with memory functions, and the bytes that it takes besides."""
    if integer:
        return 6 + with_scalar, 0
    return 4 + with_scalar if itemsize == 4 else 14, REPEAT_BYTES


def power_advice(count: int, itemsize: int, integer: bool, with_scalar: bool) -> tuple[int, int]:
    """For Power, on the chips with memory functions."""
    factor, header = power_live_tensors(itemsize, integer, with_scalar)
    unit = REPEAT_BYTES if integer or itemsize == 4 else REPEAT_BYTES // 2
    return factor * max(count * itemsize, unit) + header, factor * unit + header


def broadcast_advice(source: Sequence[int], target: Sequence[int], itemsize: int) -> tuple[int, int]:
    """For BroadCast, on the chips with memory functions. One-byte elements make the trip as half."""
    (rows, columns), count = (1, *target)[-2:], math.prod(source)
    as_half = 2 * (align(count, 16) + align(rows * columns, 16)) if itemsize == 1 else 0
    if count in (1, rows * columns):
        return (as_half + BLOCK_BYTES,) * 2 if as_half else (0, 0)
    if source[-1] != 1:
        return as_half + BLOCK_BYTES, as_half + BLOCK_BYTES
    # Each element is spread over a block. A row that is not whole blocks is first built with padding.
    row = columns * max(itemsize, 2)
    padded_row = align(row, BLOCK_BYTES) if row % BLOCK_BYTES else 0
    fewest_rows = BLOCK_BYTES // max(itemsize, 2)
    most = align(rows, 8) * BLOCK_BYTES + rows * padded_row
    return as_half + most, as_half + fewest_rows * (BLOCK_BYTES + padded_row)
