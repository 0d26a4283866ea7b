"""Fast conversions between float32 and the 16-bit floats: the cases of `rounding` that kernels live on.

NumPy's own narrowing to float16 is some forty times slower on values that overflow or underflow.
"""

from math import isnan

import numpy as np

from npusim.numerics.bitwise import U16, U32, ValueFunction, every_value
from npusim.numerics.dtypes import F16, F32

# NumPy takes a 0-d array faster than a Python number.
_ONE, _SIXTEEN, _FRACTION_BITS, _HALF_A_BFLOAT16_ULP = (np.array(n, U32) for n in (1, 16, 23, 0x8000))


def _addends() -> np.ndarray:
    """By a float32's sign and exponent: a number to add, such that the sum's last 16 bits are the float16.

    The addend is 2^13 times larger, so the addition itself rounds off 13 bits, or more for a float16
    subnormal. Its last 16 bits hold the sign and exponent, to which the rounded fraction is added. For
    a value too large it is a NaN, and its last 16 bits pass through the addition as its payload.
    """
    sign, exponent = np.divmod(np.arange(512), 256)
    exponent = np.maximum(exponent - 127, -14)
    in_range = (exponent + 13 + 127) << 23 | (exponent + 14) << 10
    too_large = 0x7FC0_0000 | 0x7C00
    return (np.where(exponent <= 15, in_range, too_large) | sign << 31 | sign << 15).astype(U32).view(F32)


_ADDENDS = _addends()
with np.errstate(invalid="ignore"):
    _HALF_AS_FLOAT = every_value(F16).astype(F32)
    # True of x86 and Arm. IEEE 754 only recommends it.
    _HOST_KEEPS_PAYLOADS = (_ADDENDS + _ADDENDS[0]).view(U32)[-1] == _ADDENDS.view(U32)[-1]


def widen(values: np.ndarray) -> np.ndarray:
    """A float32 copy of an array or a scalar of a narrower type."""
    if values.dtype == F16:
        return _HALF_AS_FLOAT.take(values.view(U16), None, None, "wrap")
    return values.astype(F32)


def widen_bfloat16(source: np.ndarray, out: np.ndarray) -> None:
    """Bfloat16 to float32, whose upper half it is."""
    np.left_shift(source.view(U16).astype(U32), _SIXTEEN, out.view(U32))


def _store(bits: np.ndarray, watched: np.ndarray, source: np.ndarray, out: np.ndarray) -> None:
    """Store the last 16 of `bits`. Where `watched` is NaN, they are wrong: convert `source` instead."""
    if bits.size and isnan(watched.item(watched.argmax())):
        lanes = np.flatnonzero(np.isnan(watched))
        bits[lanes] = source[lanes].astype(out.dtype).view(U16)
    out.view(U16)[...] = bits


def _half_bits(values: np.ndarray) -> np.ndarray:
    if not _HOST_KEEPS_PAYLOADS:
        return values.astype(F16).view(U16)
    sums = _ADDENDS.take(values.view(U32) >> _FRACTION_BITS, None, None, "wrap")
    sums += values
    return sums.view(U32)


def _half_ties_even(source: np.ndarray, out: np.ndarray) -> None:
    _store(_half_bits(source), source, source, out)


def _half_ties_away(source: np.ndarray, out: np.ndarray) -> None:
    nudged = (source.view(U32) | _ONE).view(F32)  # a tie moves outwards, and an infinity becomes a NaN
    _store(_half_bits(nudged), nudged, source, out)


def _bfloat16_ties_even(source: np.ndarray, out: np.ndarray) -> None:
    out[...] = source.astype(out.dtype)


def _bfloat16_ties_away(source: np.ndarray, out: np.ndarray) -> None:
    bits = source.view(U32) + _HALF_A_BFLOAT16_ULP
    bits >>= _SIXTEEN
    _store(bits, source, source, out)


#: The conversions from float32, by the target's name and the mode.
NARROW: dict[tuple[str, str], ValueFunction] = {
    ("float16", "RINT"): _half_ties_even,
    ("float16", "ROUND"): _half_ties_away,
    ("bfloat16", "RINT"): _bfloat16_ties_even,
    ("bfloat16", "ROUND"): _bfloat16_ties_away,
}
