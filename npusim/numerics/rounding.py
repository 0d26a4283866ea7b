"""Rounding, in one place. A floating-point format is data, and a mode is a way to pick an integer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from npusim.numerics.dtypes import F32, F64, bits_of, finfo


@dataclass(frozen=True)
class Format:
    """The shape of a binary floating-point type."""

    fraction_bits: int
    min_exponent: int
    smallest_normal: float
    largest: float


@cache
def format_of(dtype: np.dtype) -> Format:
    """The format of a floating-point dtype."""
    info = finfo(dtype)
    return Format(int(info.nmant), int(info.minexp), float(info.smallest_normal), float(info.max))


def _ties_away(values: np.ndarray) -> np.ndarray:
    # Adding 0.5 itself would carry the number just below 0.5 up to 1.
    sign, almost_half = _sign_and_almost_half(values.dtype)
    return np.trunc(values + (bits_of(values) & sign | almost_half).view(values.dtype))


@cache
def _sign_and_almost_half(dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """As bits: np.copysign takes three times as long."""
    return bits_of(np.array(-0.0, dtype)), bits_of(np.array(np.nextafter(dtype.type(0.5), dtype.type(0))))


def _to_odd(values: np.ndarray) -> np.ndarray:
    halved = values * 0.5
    return np.floor(halved) + np.ceil(halved)


#: For each mode, the function that rounds float32 or float64 values to integral ones.
TO_INTEGRAL: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "NONE": np.rint,
    "RINT": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "ROUND": _ties_away,
    "TRUNC": np.trunc,
    "ODD": _to_odd,
}

#: The modes that stop at the largest finite value, on the way down and on the way up.
_STOPS_BELOW = frozenset({"TRUNC", "ODD", "CEIL"})
_STOPS_ABOVE = frozenset({"TRUNC", "ODD", "FLOOR"})


def ulp_of(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The gap between neighbouring numbers of `dtype` around each float64 value."""
    form = format_of(dtype)
    power_of_two = (bits_of(values) & 0x7FF0_0000_0000_0000).view(F64)
    return np.clip(power_of_two, form.smallest_normal, 2.0**1023) * 2.0**-form.fraction_bits


def round_float(values: np.ndarray, dtype: np.dtype, mode: str) -> np.ndarray:
    """Float64 `values` as `dtype`, in one rounding."""
    largest = format_of(dtype).largest
    ulp = ulp_of(values, dtype)
    rounded = TO_INTEGRAL[mode](values / ulp) * ulp
    beyond = (np.abs(rounded) > largest) & np.isfinite(values)
    if beyond.any():
        above = largest if mode in _STOPS_ABOVE else np.inf
        below = -largest if mode in _STOPS_BELOW else -np.inf
        rounded[beyond] = np.where(rounded[beyond] > 0, above, below)
    return rounded.astype(dtype)


def odd_float32(values: np.ndarray) -> np.ndarray:
    """Float64 `values` as float32, rounded to odd: a later rounding to fewer bits is as good as the first."""
    nearest = values.astype(F32)
    back = nearest.astype(F64)
    bits = bits_of(nearest)
    bits -= np.abs(back) > np.abs(values)
    bits |= back != values
    return nearest


def odd_float64(values: np.ndarray) -> np.ndarray:
    """Any real `values` as float64. Integers too long for that are rounded to odd, to be rounded again."""
    wide = values.astype(F64)
    if values.dtype.kind in "iu" and values.dtype.itemsize == 8:
        sticky = ((values & 0x7FF) != 0).astype(values.dtype)
        shortened = ((values >> 11) | sticky).astype(F64) * 2.0**11
        return np.where(np.abs(wide) < 2.0**53, wide, shortened)
    return wide
