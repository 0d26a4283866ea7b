"""The 8-bit estimates that ascend910b gives for Reciprocal and Rsqrt.

The model is Arm's FRECPE and FRSQRTE, which fits every value that the vendor has published.
"""

from collections.abc import Callable
from functools import cache
from math import isnan, isqrt

import numpy as np

from npusim.numerics.bitwise import U32, ValueFunction
from npusim.numerics.dtypes import F32, F64
from npusim.numerics.rounding import format_of, round_float

# Each cell holds the function's value at the cell's middle, to nine bits.
_RECIPROCALS = np.array([(2**19 // (2 * cell + 1) + 1) // 2 for cell in range(256, 512)]) / 512
_INVERSE_ROOTS = np.array(
    [
        [(isqrt((2**28 - 1) // ((2 * cell + 1) << odd)) + 1) // 2 / 512 for cell in range(128, 256)]
        for odd in (0, 1)
    ]
)


def _split(values: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """For |value| = m * 2^e with m in [1, 2): which of `cells` equal parts holds m, and e."""
    fraction, exponent = np.frexp(np.abs(values))
    return (fraction * 2 * cells).astype(np.int64) % cells, exponent - 1


def _reciprocal(values: np.ndarray) -> np.ndarray:
    cell, exponent = _split(values, 256)
    estimate = np.copysign(np.ldexp(_RECIPROCALS[cell], -exponent), values)
    return np.where(np.isfinite(values) & (values != 0), estimate, 1 / values)


def _rsqrt(values: np.ndarray) -> np.ndarray:
    cell, exponent = _split(values, 128)
    estimate = np.ldexp(_INVERSE_ROOTS[exponent % 2, cell], -(exponent // 2))
    return np.where(np.isfinite(values) & (values > 0), estimate, 1 / np.sqrt(values))


_ESTIMATES: dict[str, Callable[[np.ndarray], np.ndarray]] = {"Reciprocal": _reciprocal, "Rsqrt": _rsqrt}


@cache
def estimate_function(name: str, dtype: np.dtype) -> ValueFunction:
    """The estimate for "Reciprocal" or "Rsqrt", as `fn(source, out)`."""

    def estimate(source: np.ndarray, out: np.ndarray) -> None:
        wide = _ESTIMATES[name](source.astype(F64))
        overflows = np.abs(wide) > format_of(dtype).largest
        out[...] = round_float(np.where(overflows, wide * np.inf, wide), dtype, "TRUNC")

    return _by_leading_bits(estimate) if dtype == F32 else estimate


def _by_leading_bits(estimate: ValueFunction) -> ValueFunction:
    """A float32 estimate as a table: for a normal number, only the leading 17 bits matter."""
    leading = np.arange(1 << 17, dtype=U32)
    table = np.empty(leading.size, F32)
    with np.errstate(all="ignore"):
        estimate((leading << 15).view(F32), table)
    # Zeros, subnormals, infinities and NaNs need their other bits too. A NaN in the table marks them.
    table[np.isin(leading >> 8 & 0xFF, (0, 0xFF))] = np.nan
    dropped = np.array(15, U32)

    def look_up(source: np.ndarray, out: np.ndarray) -> None:
        result = table.take(source.view(U32) >> dropped, None, None, "wrap")
        if result.size and isnan(result.item(result.argmax())):
            marked = np.flatnonzero(np.isnan(result))
            rest = source[marked]
            estimate(rest, rest)
            result[marked] = rest
        out[...] = result

    return look_up
