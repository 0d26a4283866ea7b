"""Operations that round once although NumPy has no such call: fused multiply-add, Exp and Ln."""

from collections.abc import Callable
from decimal import Context, Decimal

import numpy as np

from npusim.numerics.dtypes import F64, bits_of


def multiply_add(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """a * b + c for float32 operands, as float64 values that round to a narrower type as exact ones do."""
    product = a.astype(F64) * b.astype(F64)  # exact: 48 bits
    addend = c.astype(F64)
    total = product + addend
    bits = total.view(np.int64)
    # A second rounding goes wrong only from a midpoint of the narrower type, whose last 28 bits are zero.
    if np.count_nonzero(bits & 0xFFF_FFFF) == bits.size:
        return total
    # Knuth's two-sum gives what the addition lost; with it the total is rounded to odd.
    part = total - product
    lost = (product - (total - part)) + (addend - part)
    inexact = np.abs(lost) > 0
    bits -= inexact & ((lost < 0) != (total < 0))
    bits |= inexact
    return total


def exp(values: np.ndarray) -> np.ndarray:
    """e^x for float32 values, as float64 values that round to float32 as the exact ones do."""
    return _settle(values, np.exp(values.astype(F64)), Context.exp)


def ln(values: np.ndarray) -> np.ndarray:
    """The logarithm of float32 values, as float64 values that round to float32 as the exact ones do."""
    return _settle(values, np.log(values.astype(F64)), Context.ln)


_MIDPOINT = 1 << 28  # half a float32 ULP, in float64 ULPs
_DOUBT = 4  # float64 ULPs: more than the error of any maths library


def _settle(
    values: np.ndarray, results: np.ndarray, exact: Callable[[Context, Decimal], Decimal]
) -> np.ndarray:
    """Move the few results that lie too near a float32 midpoint clearly to the right side of it."""
    offset = bits_of(results) + (_MIDPOINT + _DOUBT)
    offset &= 2 * _MIDPOINT - 1
    if not offset.size or offset[offset.argmin()] > 2 * _DOUBT:
        return results
    for i in np.flatnonzero((offset <= 2 * _DOUBT) & np.isfinite(results)):
        bits = bits_of(results[i : i + 1])
        bits[0] = int(bits[0]) - int(offset[i]) + _DOUBT
        above = exact(Context(prec=50), Decimal(float(values[i]))) > Decimal(float(results[i]))
        results[i] = np.nextafter(results[i], np.inf if above else -np.inf)
    return results
