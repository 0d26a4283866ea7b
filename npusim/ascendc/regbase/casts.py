"""Cast and the other instructions that change a type. Lanes do not move: the narrow type takes one slot of each."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from npusim.ascendc.regbase.engine.lanes import WIDTH, Lanes
from npusim.ascendc.regbase.engine.operations import Lanewise
from npusim.ascendc.regbase.enums import CastTrait, MaskMergeMode, RegLayout, SatMode
from npusim.ascendc.regbase.rearranging import cost_of, merge
from npusim.ascendc.regbase.recorder import recording
from npusim.ascendc.regbase.registers import (
    MaskReg,
    RegTensor,
    describe,
    lanes_in,
    mask_in,
    require_type,
    unsupported,
)
from npusim.ascendc.types.enums import RoundMode
from npusim.machine.core import Core
from npusim.machine.instruction import Cost
from npusim.numerics.arithmetic import value_function
from npusim.numerics.bitwise import ValueFunction
from npusim.numerics.casts import cast_function
from npusim.numerics.compound import compound_function
from npusim.numerics.dtypes import F16, F32, F64, U8, UNSIGNED, dtype_name, is_float
from npusim.numerics.rules import Rules
from npusim.numerics.small_floats import any_cast_function, numbers_in

ZEROING = MaskMergeMode.ZEROING

_FIVE = "RINT FLOOR CEIL ROUND TRUNC"
#: Source, targets and round modes, from asc-devkit 9.1.0: the manual's Cast page, and for NONE (which means RINT)
#: the source. A Cast that lists no mode ignores the field.
_TABLE = (
    ("int4x2", "int16 float16 bfloat16", ""),
    ("int8", "int16 int32 float16", ""),
    ("uint8", "uint16 uint32 float16", ""),
    ("int16", "int4x2 uint8 int32 uint32 float32", ""),
    ("int16", "float16", f"{_FIVE} NONE"),
    ("uint16", "uint8 uint32", ""),
    ("int32", "uint8 int16 uint16 int64", ""),
    ("int32", "float32", f"{_FIVE} NONE"),
    ("uint32", "uint8 int16 uint16", ""),
    ("int64", "int32", ""),
    ("int64", "float32", _FIVE),
    ("fp4x2_e2m1 fp4x2_e1m2 fp8_e8m0", "bfloat16", ""),
    ("hifloat8", "float16", ""),
    ("hifloat8 float8_e4m3fn float8_e5m2 float16 bfloat16", "float32", ""),
    ("float16", "int4x2 int8 uint8", f"{_FIVE} NONE"),
    ("float16", "int16 int32 bfloat16", _FIVE),
    ("float16 float32", "hifloat8", "ROUND HYBRID"),
    ("bfloat16", "fp4x2_e2m1 fp4x2_e1m2 float16 int32", _FIVE),
    ("bfloat16", "fp8_e8m0", ""),
    ("float32", "float8_e4m3fn float8_e5m2", "RINT"),
    ("float32", "float16", f"{_FIVE} ODD NONE"),
    ("float32", "bfloat16 int16 int32 int64", _FIVE),
)
_MODES = {
    (a, b): modes.split()
    for sources, targets, modes in _TABLE
    for a in sources.split()
    for b in targets.split()
}

#: Bits of CTRL: SatMode is ignored; saturation keeps an 8-bit float's NaN.
_GLOBAL_SATURATION, _KEEPS_NAN = 1 << 60, 1 << 50


def Cast(
    dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, trait: CastTrait | tuple[Any, ...] = ()
) -> None:
    """Convert src to dst's type. The mask is read at src's width. SatMode counts only once CTRL[60] is cleared."""
    recorder, trait = recording("Cast"), trait if isinstance(trait, CastTrait) else CastTrait(*trait)
    core = recorder.core
    operation = _cast(
        lanes_in("Cast", dstReg),
        lanes_in("Cast", srcReg),
        int(trait.layoutMode),
        RoundMode(trait.roundMode).name.removeprefix("CAST_"),
        _rules(core, trait.satMode),
        bool(core.registers.ctrl & _KEEPS_NAN),
    )
    old = recorder.rows("Cast", dstReg) if trait.mrgMode == MaskMergeMode.MERGING else ()
    recorder.emit(operation, recorder.rows("Cast", srcReg, mask_in("Cast", mask)), [dstReg])
    if old:
        merge(recorder, "Cast", dstReg, old, mask)


def _rules(core: Core, mode: SatMode) -> Rules:
    if core.registers.ctrl & _GLOBAL_SATURATION:
        return core.rules
    return replace(core.rules, saturate=mode == SatMode.SAT, wrap_casts=mode != SatMode.SAT)


def _slots(name: str, target: Lanes, source: Lanes, slot: int) -> tuple[Lanes, Lanes]:
    """Both as lanes of the wider type. A pair of 4-bit numbers shares one such lane with their two wide forms."""
    if 2 in (target.rows, source.rows) or target.count == source.count:
        return target, source
    narrow, wide = sorted((target, source), key=lambda lanes: lanes.pitch)
    if numbers_in(narrow.dtype) == 2:
        wide = Lanes(UNSIGNED[4], WIDTH // 4, 4)
    slots = [layout.name for layout in RegLayout][1 : 1 + wide.pitch // narrow.pitch]
    if not 0 <= slot < len(slots):
        unsupported(
            f"Reg.{name} from {describe(source)} to {describe(target)} needs a RegLayout: {' or '.join(slots)}"
        )
    in_slot = Lanes(narrow.dtype, wide.count, wide.pitch, slot * narrow.pitch)
    return (in_slot, wide) if narrow is target else (wide, in_slot)


@cache
def _cast(target: Lanes, source: Lanes, slot: int, mode: str, rules: Rules, keeps_nan: bool) -> Lanewise:
    src, dst = source.dtype, target.dtype
    modes, pair = (
        _MODES.get((dtype_name(src), dtype_name(dst))),
        f"from {describe(source)} to {describe(target)}",
    )
    if modes is None:
        unsupported(
            f"there is no Reg.Cast {pair}\ngo through float32 or float16; Truncate rounds within one type"
        )
    if modes and mode not in modes:
        legal = ", ".join(f"CAST_{each}" for each in modes)
        unsupported(f"Reg.Cast {pair} does not take the round mode {mode}\nit takes {legal}")
    function = any_cast_function(src, dst, mode if modes else "NONE", rules)
    if keeps_nan and rules.saturate and dtype_name(dst).startswith("float8"):
        function = partial(_keeping_nan, function)
    floats = is_float(src) and is_float(dst)
    target, source = _slots("Cast", target, source, slot)
    # The time model tells the slower casts by an integer type.
    cost = Cost(
        "Cast",
        F32 if floats and min(src.itemsize, dst.itemsize) > 1 else UNSIGNED[4],
        target.rows * source.rows,
    )
    return Lanewise(
        "Cast", [source], [target], partial(_typed, function, src, dst), cost, _same if floats else None
    )


def _typed(
    function: ValueFunction, src: np.dtype, dst: np.dtype, source: np.ndarray, out: np.ndarray
) -> None:
    function(source.view(src), out.view(dst))


def _same(source: np.ndarray, out: np.ndarray) -> None:
    out[...] = source


def _keeping_nan(function: ValueFunction, source: np.ndarray, out: np.ndarray) -> None:
    function(source, out)
    out.view(U8)[np.isnan(source)] = 0x7F


def Truncate(
    dstReg: RegTensor,
    srcReg: RegTensor,
    mask: MaskReg,
    *,
    roundMode: RoundMode = RoundMode.CAST_NONE,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """Round to a whole number of the same float type. CAST_NONE means CAST_RINT."""
    recorder, lanes = recording("Truncate"), lanes_in("Truncate", dstReg, srcReg)
    rounding = RoundMode(roundMode).name.removeprefix("CAST_").replace("NONE", "RINT")
    if rounding not in _FIVE.split() or mode == MaskMergeMode.MERGING:
        unsupported(f"Reg.Truncate zeroes inactive lanes, and rounds by one of {_FIVE.replace(' ', ', ')}")
    rows = recorder.rows("Truncate", srcReg, mask_in("Truncate", mask))
    recorder.emit(_truncation(lanes, rounding, recorder.core.rules), rows, [dstReg])


@cache
def _truncation(lanes: Lanes, mode: str, rules: Rules) -> Lanewise:
    require_type("Truncate", lanes, "float16 bfloat16 float32")
    function = cast_function(lanes.dtype, lanes.dtype, mode, rules)
    return Lanewise("Truncate", [lanes], [lanes], function, cost_of("Truncate", lanes))


def ExpSub(
    dstReg: RegTensor,
    srcReg0: RegTensor,
    srcReg1: RegTensor,
    mask: MaskReg,
    *,
    layout: RegLayout = RegLayout.ZERO,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """dst = e^(src0 - src1) in float32, from float32 or from one slot of float16."""
    name = "ExpSub"
    recorder, target, source = recording(name), lanes_in(name, dstReg), lanes_in(name, srcReg0, srcReg1)
    if target.dtype != F32 or source.dtype not in (F16, F32) or mode == MaskMergeMode.MERGING:
        unsupported("Reg.ExpSub makes float32 from float16 or float32, and zeroes inactive lanes")
    rows = recorder.rows(name, srcReg0, srcReg1, mask_in(name, mask))
    recorder.emit(_exp_sub(*_slots(name, target, source, int(layout)), recorder.core.rules), rows, [dstReg])


@cache
def _exp_sub(target: Lanes, source: Lanes, rules: Rules) -> Lanewise:
    function, exact = (compound_function("ExpSub", dtype, rules) for dtype in (F32, F64))
    return Lanewise("ExpSub", [source] * 2, [target], function, cost_of("Exp", target), exact)


def MulsCast(
    dstReg: RegTensor,
    srcReg: RegTensor,
    scalarValue: Any,
    mask: MaskReg,
    *,
    layout: RegLayout = RegLayout.ZERO,
) -> None:
    """dst = src * scalar in float32, cast to one slot of float16 with CAST_ROUND."""
    name = "MulsCast"
    recorder, target, source = recording(name), lanes_in(name, dstReg), lanes_in(name, srcReg)
    if (target.dtype, source.dtype) != (F16, F32):
        unsupported("Reg.MulsCast makes float16 from float32")
    rows = (
        recorder.rows(name, srcReg)
        + recorder.scalar(source, scalarValue)
        + recorder.rows(name, mask_in(name, mask))
    )
    recorder.emit(_muls_cast(*_slots(name, target, source, int(layout)), recorder.core.rules), rows, [dstReg])


@cache
def _muls_cast(target: Lanes, source: Lanes, rules: Rules) -> Lanewise:
    narrow = cast_function(F32, F16, "ROUND", rules)
    exact = value_function("Mul", F64, rules)
    return Lanewise(
        "MulsCast", [source] * 2, [target], lambda a, b, out: narrow(a * b, out), Cost("Cast", F32, 1), exact
    )
