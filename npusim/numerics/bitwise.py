"""Work on the bits of floats: look-up tables, saturation and flushing."""

from collections.abc import Callable
from functools import cache

import numpy as np

from npusim.numerics.dtypes import UNSIGNED, bits_of
from npusim.numerics.rounding import format_of

#: Called as `fn(*sources, out)` on 1-D arrays, with NumPy's floating-point warnings switched off.
#: `out` may be the same memory as a source.
ValueFunction = Callable[..., object]

U16, U32 = UNSIGNED[2], UNSIGNED[4]


def every_value(dtype: np.dtype) -> np.ndarray:
    """All the values of an 8- or 16-bit type, in the order of their bits."""
    return np.arange(1 << 8 * dtype.itemsize, dtype=UNSIGNED[dtype.itemsize]).view(dtype)


def tabulated(function: ValueFunction, src: np.dtype, dst: np.dtype) -> ValueFunction:
    """`function` of one 8- or 16-bit source, as a look-up in the table of all its results."""
    sources = every_value(src)
    table = np.empty(sources.size, dst)
    with np.errstate(all="ignore"):
        function(sources, table)
    take, index = table.take, UNSIGNED[src.itemsize]

    def look_up(source: np.ndarray, out: np.ndarray) -> None:
        take(source.view(index), None, out, "wrap")

    return look_up


@cache
def _bits(value: float, dtype: np.dtype) -> int:
    return int(bits_of(np.array([value], dtype))[0])


def saturate(values: np.ndarray) -> None:
    """In place, turn infinities into the largest finite values and NaNs into +0."""
    dtype = values.dtype
    bits = bits_of(values)
    largest = _bits(format_of(dtype).largest, dtype)
    magnitude = bits & (_bits(-0.0, dtype) - 1)
    if magnitude.size and magnitude.item(magnitude.argmax()) > largest:
        bits -= magnitude == largest + 1  # infinity comes next after the largest value, then the NaNs
        bits *= magnitude <= largest + 1


def saturating(function: ValueFunction) -> ValueFunction:
    """`function` in saturation mode."""

    def saturated(*operands: np.ndarray) -> None:
        function(*operands)
        saturate(operands[-1])

    return saturated


def flushing(function: ValueFunction, dtype: np.dtype) -> ValueFunction:
    """`function` with subnormal sources and results turned into zeros of the same sign."""
    unsigned = UNSIGNED[dtype.itemsize]
    smallest_normal = _bits(format_of(dtype).smallest_normal, dtype)
    sign = np.array(_bits(-0.0, dtype), unsigned)
    all_but_sign = np.array(~sign)

    def flush(values: np.ndarray) -> np.ndarray:
        bits = values.view(unsigned)
        magnitude = bits & all_but_sign
        if not magnitude.size or magnitude.item(magnitude.argmin()) >= smallest_normal:
            return values
        return (bits ^ magnitude * (magnitude < smallest_normal)).view(dtype)

    def flushed(*operands: np.ndarray) -> None:
        out = operands[-1]
        function(*map(flush, operands[:-1]), out)
        result = flush(out)
        if result is not out:
            out[...] = result

    return flushed
