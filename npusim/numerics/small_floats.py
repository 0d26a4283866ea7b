"""Casts to and from the formats that NumPy and ml_dtypes lack: hifloat8, fp8_e8m0, and pairs of 4-bit numbers.

The formats and the rounding are those of asc-devkit 9.1.0, docs/zh/api/SIMD-API/基础API/: the page on built-in
types and the register-level Cast.
"""

from functools import cache, partial

import numpy as np

from npusim.numerics.bitwise import U16, ValueFunction
from npusim.numerics.casts import cast_function
from npusim.numerics.dtypes import F16, F64, RAW, U8, as_dtype, bits_of, dtype_name
from npusim.numerics.rounding import TO_INTEGRAL
from npusim.numerics.rules import Rules

_HIFLOAT8_NAN, _HIFLOAT8_INFINITY = 0x80, 0x6F
#: The magnitudes of a 4-bit float, by its low three bits.
_FP4 = {"fp4x2_e2m1": np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6]), "fp4x2_e1m2": np.arange(8) / 4}


def numbers_in(dtype: np.dtype) -> int:
    """How many numbers one element holds."""
    return 2 if "x2" in dtype_name(dtype) else 1


@cache
def any_cast_function(src: np.dtype, dst: np.dtype, mode: str, rules: Rules) -> ValueFunction:
    """`cast_function` for these formats too. `mode` may be HYBRID for hifloat8.

    The array of an "x2" type has half as many elements as the other one.
    """
    source, target = dtype_name(src), dtype_name(dst)
    if source == "int4x2":
        return partial(_from_pairs, np.array([*range(8), *range(-8, 0)]).astype(dst))
    if source in _FP4:
        return partial(_from_pairs, np.concatenate([_FP4[source], -_FP4[source]]).astype(dst))
    if source in RAW:
        table = _hifloat8_values().astype(dst) if source == "hifloat8" else _e8m0_as_bfloat16().view(dst)
        return lambda codes, out: table.take(codes.view(U8), out=out)
    if target == "int4x2":
        return partial(_to_pairs, partial(_to_int4, cast_function(src, as_dtype("int4"), mode, rules)))
    if target in _FP4:
        return partial(_to_pairs, partial(_to_fp4, _FP4[target], mode))
    if target == "hifloat8":
        return partial(_to_hifloat8, mode == "HYBRID", rules.saturate)
    if target == "fp8_e8m0":
        return _to_e8m0
    return cast_function(src, dst, mode, rules)


@cache
def _hifloat8_values() -> np.ndarray:
    """The value of each code: a sign, a prefix that gives the exponent's width, the exponent, the fraction."""
    magnitudes = [0.0, *(2.0 ** (code - 23) for code in range(1, 8))]
    for code in range(8, 128):
        width, fraction_bits = (code.bit_length() - 4, 3) if code < 64 else (3, 2) if code < 96 else (4, 1)
        field, fraction = divmod(code % (1 << width + fraction_bits), 1 << fraction_bits)
        # The exponent is a sign and a magnitude whose leading one is not stored.
        leading = (1 << width) // 2
        exponent = -field if field >= leading else field + leading
        magnitudes.append(2.0**exponent * (1 + fraction / (1 << fraction_bits)))
    magnitudes[_HIFLOAT8_INFINITY] = np.inf
    values = np.concatenate([magnitudes, np.negative(magnitudes)])
    values[_HIFLOAT8_NAN] = np.nan
    return values


def _to_hifloat8(hybrid: bool, saturate: bool, source: np.ndarray, out: np.ndarray) -> None:
    values = source.astype(F64)
    magnitude = np.nan_to_num(np.abs(values)).clip(0, 2.0**16)
    exponent = np.frexp(magnitude)[1] - 1
    fraction_bits = 3 - np.searchsorted([4, 8, 16], np.abs(exponent), "right")
    ulp = np.ldexp(1.0, np.maximum(exponent - fraction_bits, -22))
    rest, steps = np.modf(magnitude / ulp)
    up = rest >= 0.5
    if hybrid:  # away from 1, the input's own low bits are the threshold
        bits = bits_of(source)
        passed = rest * 4 >= (bits & 1) * 2 + 1 if source.dtype == F16 else rest * 2**14 >= bits & 0x3FFF
        up = np.where(np.abs(exponent) < 4, up, passed & (magnitude >= 2.0**-23))
    magnitudes = _hifloat8_values()[:128]
    by_size = np.argsort(magnitudes)
    rank = np.searchsorted(magnitudes[by_size], (steps + up) * ulp)
    codes = by_size[np.minimum(rank, 126) if saturate else rank]
    codes |= ((values < 0) & (codes != 0)) << 7
    out.view(U8)[...] = np.where(np.isnan(values), 0 if saturate else _HIFLOAT8_NAN, codes)


def _e8m0_as_bfloat16() -> np.ndarray:
    """The vendor's source shifts the code into the exponent field, so code 0 gives 0 and not 2^-127."""
    return np.append(np.arange(255) << 7, 0x7FC0).astype(U16)


def _to_e8m0(source: np.ndarray, out: np.ndarray) -> None:
    """The exponent field alone, as in the vendor's source: an infinity gives NaN."""
    out.view(U8)[...] = bits_of(source) >> 7


def _from_pairs(table: np.ndarray, source: np.ndarray, out: np.ndarray) -> None:
    codes = source.view(U8)
    out[...] = table[np.stack([codes & 15, codes >> 4], axis=1).reshape(-1)]


def _to_pairs(encode: ValueFunction, source: np.ndarray, out: np.ndarray) -> None:
    codes = np.empty(len(source), U8)
    encode(source, codes)
    out.view(U8)[...] = codes[0::2] & 15 | codes[1::2] << 4


def _to_int4(convert: ValueFunction, source: np.ndarray, codes: np.ndarray) -> None:
    convert(source, codes.view(as_dtype("int4")))


def _to_fp4(magnitudes: np.ndarray, mode: str, source: np.ndarray, codes: np.ndarray) -> None:
    """It clamps in every mode, and NaN gives 0."""
    values = np.nan_to_num(source.astype(F64)).clip(-magnitudes[-1], magnitudes[-1])
    below = np.searchsorted(magnitudes[:-1], np.abs(values), "right") - 1
    ulp = np.diff(magnitudes)[below]
    rounded = TO_INTEGRAL[mode](values / ulp) * ulp
    codes[...] = np.searchsorted(magnitudes, np.abs(rounded)) | np.signbit(values) << 3
