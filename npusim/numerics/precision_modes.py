"""The software sequences that ascend950 offers in place of the bare Div, Sqrt, Exp and Ln.

The steps follow asc-devkit 9.1.0, impl/basic_api/reg_compute/dav_3510/. npusim rounds the bare instructions
correctly, so a sequence that only repairs the last bit changes nothing here; those that keep subnormals do.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from npusim.numerics.arithmetic import value_function
from npusim.numerics.bitwise import ValueFunction
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F16, F32, F64, bits_of
from npusim.numerics.rounding import format_of
from npusim.numerics.rules import Rules


@cache
def precision_function(name: str, dtype: np.dtype, rules: Rules, algorithm: str) -> ValueFunction:
    """Div, Sqrt, Exp or Ln as `value_function` gives it, for a member of DivAlgo or its kin, by name."""
    if dtype not in (F16, F32) or not algorithm.endswith("FTZ_FALSE"):
        return value_function(name, dtype, rules)
    if name == "Sqrt" and "0ULP" in algorithm:
        return value_function(name, dtype, replace(rules, flush_subnormals=False))
    sequences: dict[str, ValueFunction] = {"Div": _divide, "Sqrt": _sqrt, "Exp": _exp, "Ln": _ln}
    return partial(sequences[name], rules)


def _bare(name: str, rules: Rules, first: np.ndarray, *others: Any) -> np.ndarray:
    out = np.empty_like(first)
    sources = [other if np.ndim(other) else np.full_like(first, other) for other in others]
    value_function(name, first.dtype, rules)(first, *sources, out)
    return out


def _largest_subnormal(dtype: np.dtype) -> np.floating:
    """The sequences rescale what lies strictly below it, so they still flush this one value."""
    return np.nextafter(dtype.type(format_of(dtype).smallest_normal), dtype.type(0))


def _sqrt(rules: Rules, source: np.ndarray, out: np.ndarray) -> None:
    half_shift = 6 if source.dtype == F16 else 12
    scaled = _bare("Sqrt", rules, _bare("Mul", rules, source, 4.0**half_shift))
    small = source < _largest_subnormal(source.dtype)
    out[...] = np.where(small, _bare("Mul", rules, scaled, 2.0**-half_shift), _bare("Sqrt", rules, source))


def _ln(rules: Rules, source: np.ndarray, out: np.ndarray) -> None:
    shift = format_of(source.dtype).fraction_bits
    scaled = _bare("Ln", rules, _bare("Mul", rules, source, 2.0**shift))
    small = source < _largest_subnormal(source.dtype)
    out[...] = np.where(small, _bare("Add", rules, scaled, -shift * np.log(2)), _bare("Ln", rules, source))


def _exp(rules: Rules, source: np.ndarray, out: np.ndarray) -> None:
    plain, root = _bare("Exp", rules, source), _bare("Exp", rules, _bare("Div", rules, source, 2))
    out[...] = np.where(plain <= _largest_subnormal(source.dtype), _bare("Mul", rules, root, root), plain)


def _divide(rules: Rules, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Divide the significands, then scale the quotient. A subnormal result is thus rounded twice."""
    dtype, form = out.dtype, format_of(out.dtype)
    (a, a_significand, a_field, a_shift), (b, b_significand, b_field, b_shift) = map(_normalized, (a, b))
    quotient = _bare("Div", rules, a_significand, b_significand).astype(F64) * 2.0 ** (b_shift - a_shift)
    scale, bias = a_field - b_field, 1 - form.min_exponent
    result = np.ldexp(quotient, scale)
    # At the ends of the range the exponent fields alone decide.
    lowest = (-9 if dtype == F16 else -23) - bias
    tiny = (np.abs(a_significand) > np.abs(b_significand)) * form.smallest_normal * 2.0**-form.fraction_bits
    ends = np.select([scale < lowest, scale == lowest, scale > bias + 1], [0.0, tiny, np.inf], np.abs(result))
    result = round_to(np.copysign(ends, quotient), dtype)
    ordinary = np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0)
    out[...] = np.where(ordinary, result, _bare("Div", rules, a, b))


def _normalized(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The values with subnormals scaled up; their significands, exponent fields, and the shifts applied."""
    dtype, fraction_bits = values.dtype, format_of(values.dtype).fraction_bits
    shift = np.where(np.abs(values) < _largest_subnormal(dtype), fraction_bits, 0)
    scaled = np.ldexp(values, shift)
    bits = bits_of(scaled)
    one, exponent_bits = bits_of(np.array([1, np.inf], dtype))
    significands = (bits & ~exponent_bits | one).view(dtype)
    return scaled, significands, ((bits & exponent_bits) >> fraction_bits).astype(np.int32), shift
