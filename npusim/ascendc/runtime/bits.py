"""The scalar unit's own arithmetic: counts of bits, and conversions with a round mode."""

from collections.abc import Callable
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, element
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.enums import RoundMode
from npusim.machine.context import current_core
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.casts import cast_function
from npusim.numerics.dtypes import F32, as_dtype, is_float

_WORD = 2**64 - 1
#: The round modes of a scalar Cast from float32, by the type of its result.
_MODES = {"float16": ("ODD",), "int32": ("RINT", "FLOOR", "CEIL", "ROUND")}


def _on_word(count: Callable[[int], int], value: Any) -> Any:
    """`count` of the 64 bits of `value`. An unknown value gives an unknown count."""
    return Unknown.apply(lambda word: count(as_int(word, "valueIn") & _WORD), value)


def _inversion(countValue: int) -> int:
    """What turns the bits that are `countValue` into ones."""
    if countValue not in (0, 1):
        current_core().fail("out-of-range", f"countValue = {countValue}, but a bit is 0 or 1")
    return 0 if countValue else _WORD


def GetBitCount(countValue: int, valueIn: int) -> int:
    """How many of the 64 bits of valueIn are `countValue`."""
    inversion = _inversion(countValue)
    return _on_word(lambda word: (word ^ inversion).bit_count(), valueIn)


def GetSFFValue(countValue: int, valueIn: int) -> int:
    """The position of the lowest bit that is `countValue`, or -1."""
    inversion = _inversion(countValue)
    return _on_word(lambda word: ((word ^ inversion) & -(word ^ inversion)).bit_length() - 1, valueIn)


def CountLeadingZero(valueIn: int) -> int:
    """The number of zeros above the highest one of 64 bits."""
    return _on_word(lambda word: 64 - word.bit_length(), valueIn)


def CountBitsCntSameAsSignBit(valueIn: int) -> int:
    """How many bits after the sign bit of an int64 repeat it; -1 for 0 and for -1."""

    def count(word: int) -> int:
        differing = word ^ _WORD if word >> 63 else word
        return 63 - differing.bit_length() if differing else -1

    return _on_word(count, valueIn)


@cpp("typename srcType, typename dstType, RoundMode roundMode", returns="dstType")
def ScalarCast(srcType: Any, dstType: Any, roundMode: RoundMode, valueIn: Any) -> Any:
    """A float32 scalar as float16 (CAST_ODD) or as int32. `Cast` takes the same arguments."""
    core, src, dst = current_core(), as_dtype(srcType), as_dtype(dstType)
    mode = RoundMode(roundMode).name.removeprefix("CAST_")
    if src != F32 or mode not in _MODES.get(dst.name, ()):
        legal = "; ".join(f"to {to} with CAST_{', CAST_'.join(modes)}" for to, modes in _MODES.items())
        core.fail(
            "unsupported",
            f"there is no scalar Cast from {src} to {dst} with CAST_{mode}\nfloat32 goes {legal}",
        )
    convert = cast_function(src, dst, mode, core.soc.rules)

    def converted(value: np.float32) -> Any:
        result = np.empty(1, dst)
        convert(np.array([value]), result)
        return result[0]

    return Unknown.apply(converted, element(valueIn, src))


def cast_scalar(*arguments: Any) -> Any:
    """The scalar forms of Cast: float32 to bfloat16, a narrow float to float32, or as ScalarCast."""
    if len(arguments) == 4:
        return ScalarCast(*arguments)
    if len(arguments) != 1:
        raise TypeError(
            "write Cast(dst, src, roundMode, count), Cast(value) or Cast(from, to, roundMode, value)"
        )
    return Unknown.apply(_other_width, arguments[0])


def _other_width(value: Any) -> Any:
    dtype = F32 if isinstance(value, float) else getattr(value, "dtype", None)
    if dtype is None or not is_float(dtype) or dtype == np.float16:
        raise TypeError(f"Cast of one scalar takes a float32, a bfloat16 or an 8-bit float, not {value!r}")
    core = current_core()
    if dtype.itemsize == 1 and not core.soc.cast_modes(dtype, F32):
        core.fail("unsupported", f"{core.soc.name} has no Cast from {dtype} to float32")
    return element(element(value, F32), as_dtype("bfloat16")) if dtype == F32 else element(value, F32)


ScalarGetCountOfValue = GetBitCount
ScalarGetSFFValue = GetSFFValue
ScalarCountLeadingZero = CountLeadingZero
