"""Lane-by-lane arithmetic, logic and comparisons on registers. The values are those of the memory-based calls."""

from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from npusim.ascendc.decode.arguments import as_int, within
from npusim.ascendc.regbase.engine.lanes import Lanes
from npusim.ascendc.regbase.engine.operations import Lanewise
from npusim.ascendc.regbase.enums import (
    DivSpecificMode,
    ExpSpecificMode,
    LnSpecificMode,
    LogSpecificMode,
    MaskMergeMode,
    SqrtSpecificMode,
)
from npusim.ascendc.regbase.masks import mask_logic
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
from npusim.ascendc.vector.params import CMPMODE
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.arithmetic import compare_function, value_function
from npusim.numerics.bitwise import ValueFunction
from npusim.numerics.compound import add_with_carry, compound_function, long_product
from npusim.numerics.dtypes import F16, F32, F64, dtype_name, is_float
from npusim.numerics.precision_modes import precision_function
from npusim.numerics.rules import Rules

R = TypeVar("R", RegTensor, MaskReg)

ZEROING = MaskMergeMode.ZEROING

# The types of each instruction, from the assertions in asc-devkit 9.1.0, impl/basic_api/reg_compute/dav_3510/.
_FLOATS = "float16 float32"
_FROM_16 = "int16 uint16 int32 uint32 int64 uint64"
_INTEGERS = f"int8 uint8 {_FROM_16}"
_NUMBERS = f"{_INTEGERS} {_FLOATS} bfloat16"
_SIGNED = f"int8 int16 int32 int64 {_FLOATS}"
_COMPLEX = "complex32 complex64"


class _Kind(NamedTuple):
    #: Its name in numerics/.
    function: str
    types: str
    #: The types that the chip takes in software, and npusim does not.
    unmodelled: str = ""


_KINDS = {
    **{name: _Kind(name[:3], f"{_NUMBERS} {_COMPLEX}") for name in ("Add", "Sub", "Adds")},
    **{name: _Kind(name[:3], _NUMBERS) for name in ("Max", "Min", "Maxs", "Mins")},
    **{name: _Kind(name, f"bool {_INTEGERS}") for name in ("And", "Or", "Xor")},
    **{
        name: _Kind(name.removesuffix("s"), _INTEGERS)
        for name in ("ShiftLeft", "ShiftRight", "ShiftLefts", "ShiftRights")
    },
    **{name: _Kind(name, _FLOATS) for name in ("Exp", "Ln", "Sqrt", "Prelu", "LeakyRelu")},
    "Log": _Kind("Ln", _FLOATS),
    "Mul": _Kind("Mul", f"{_FROM_16} {_FLOATS} bfloat16", _COMPLEX),
    "Muls": _Kind("Mul", f"{_FROM_16} {_FLOATS}", _COMPLEX),
    "Div": _Kind("Div", f"{_FROM_16} {_FLOATS}", _COMPLEX),
    "Abs": _Kind("Abs", _SIGNED, _COMPLEX),
    "Neg": _Kind("Neg", _SIGNED),
    "Not": _Kind("Not", f"{_INTEGERS} {_FLOATS}"),
    "Relu": _Kind("Relu", f"int32 int64 {_FLOATS}"),
    "AbsSub": _Kind("AbsSub", f"int64 {_FLOATS}"),
    "Axpy": _Kind("Axpy", f"int64 uint64 {_FLOATS}"),
    "MulAddDst": _Kind("MulAddDst", f"{_FROM_16} {_FLOATS} bfloat16"),
    "MulDstAdd": _Kind("FusedMulAdd", f"{_FLOATS} bfloat16"),
}
_MERGING = ("Add", "Max", "Min")


def _issue(
    name: str, dst: RegTensor, sources: tuple[Any, ...], mask: MaskReg, mode: Any, scalar_at: int = -1
) -> None:
    """The source at `scalar_at` is a scalar."""
    recorder = recording(name)
    registers = sources if scalar_at < 0 else sources[:scalar_at] + sources[scalar_at + 1 :]
    lanes = lanes_in(name, dst, *registers)
    merging, algorithm = (False, "") if mode is ZEROING else _options(name, lanes, mode)
    operation = _operation(name, lanes, len(sources), algorithm, recorder.core.rules)
    rows = recorder.rows(name, *registers, mask_in(name, mask))
    if scalar_at >= 0:
        at = scalar_at * lanes.rows
        rows = rows[:at] + recorder.scalar(lanes, sources[scalar_at]) + rows[at:]
    old = recorder.rows(name, dst) if merging else ()
    recorder.emit(operation, rows, [dst])
    if merging:
        merge(recorder, name, dst, old, mask)


def _options(name: str, lanes: Lanes, mode: Any) -> tuple[bool, str]:
    """Whether inactive lanes are kept, and the name of the algorithm."""
    merging = MaskMergeMode(getattr(mode, "mrgMode", mode)) == MaskMergeMode.MERGING
    if merging and name not in _MERGING:
        unsupported(
            f"Reg.{name} has only MaskMergeMode.ZEROING\nSelect between its result and the old register"
        )
    algorithm = mode.algo.name if hasattr(mode, "algo") else ""
    if getattr(mode, "precisionMode", False) and "0ULP" not in algorithm:
        algorithm = f"PRECISION_0ULP_FTZ_{'FALSE' if name == 'Sqrt' else 'TRUE'}"
    if "0ULP" in algorithm and lanes.dtype not in (F32, np.complex64):
        unsupported(f"Reg.{name} is correctly rounded only for float32, not {describe(lanes)}")
    return merging, algorithm


@cache
def _operation(name: str, lanes: Lanes, sources: int, algorithm: str, rules: Rules) -> Lanewise:
    kind, dtype = _KINDS[name], lanes.dtype
    require_type(name, lanes, kind.types, kind.unmodelled)
    exact = None
    if algorithm:
        function = precision_function(kind.function, dtype, rules, algorithm)
    elif dtype_name(dtype) in _COMPLEX.split():
        part = F16 if dtype.itemsize == 4 else F32
        function = partial(_as, part, value_function(kind.function, part, rules))
    elif dtype_name(dtype) == "bool":
        function = partial(
            _as, np.dtype(np.uint8), compound_function(kind.function, np.dtype(np.uint8), rules)
        )
    else:
        function = compound_function(kind.function, dtype, rules)
    if is_float(dtype) and name != "Not":
        exact = compound_function(kind.function, F64, rules)
    absorbing = 0 if name == "And" else None
    return Lanewise(name, [lanes] * sources, [lanes], function, cost_of(name, lanes), exact, absorbing)


def _as(dtype: np.dtype, function: ValueFunction, *operands: np.ndarray) -> None:
    function(*[operand.view(dtype) for operand in operands])


def _carrying(name: str, carry: MaskReg, dst: RegTensor, a: RegTensor, b: RegTensor, *masks: MaskReg) -> None:
    recorder = recording(name)
    operation = _carry_operation(name, lanes_in(name, dst, a, b), len(masks) == 2)
    recorder.emit(
        operation,
        recorder.rows(name, a, b, *[mask_in(name, mask) for mask in masks]),
        [dst, mask_in(name, carry)],
    )


@cache
def _carry_operation(name: str, lanes: Lanes, takes_carry: bool) -> Lanewise:
    require_type(f"{name} with a carry", lanes, "int32 uint32")
    sources, function = (
        [lanes, lanes] + [lanes.mask] * takes_carry,
        partial(add_with_carry, name.startswith("Sub")),
    )
    return Lanewise(name, sources, [lanes, lanes.mask], function, cost_of(name[:3], lanes))


def _add_or_subtract(name: str, operands: tuple[Any, ...], mode: MaskMergeMode) -> None:
    if len(operands) == 5:
        _carrying(name, *operands)
    elif len(operands) == 4:
        _issue(name, operands[0], operands[1:3], operands[3], mode)
    else:
        raise TypeError(
            f"Reg.{name} takes dst, src0, src1 and a mask, with a MaskReg for the carry in front if wanted"
        )


def Add(*operands: Any, mode: MaskMergeMode = ZEROING) -> None:
    """`([carry,] dst, src0, src1, mask)`: dst = src0 + src1."""
    _add_or_subtract("Add", operands, mode)


def Sub(*operands: Any, mode: MaskMergeMode = ZEROING) -> None:
    """`([carry,] dst, src0, src1, mask)`: dst = src0 - src1. The carry is set where nothing is borrowed."""
    _add_or_subtract("Sub", operands, mode)


def AddC(
    carry: MaskReg,
    dstReg: RegTensor,
    srcReg0: RegTensor,
    srcReg1: RegTensor,
    carrySrc: MaskReg,
    mask: MaskReg,
) -> None:
    """dst = src0 + src1 + carrySrc, with the carry out."""
    _carrying("AddC", carry, dstReg, srcReg0, srcReg1, carrySrc, mask)


def SubC(
    carry: MaskReg,
    dstReg: RegTensor,
    srcReg0: RegTensor,
    srcReg1: RegTensor,
    carrySrc: MaskReg,
    mask: MaskReg,
) -> None:
    """dst = src0 + ~src1 + carrySrc, with the carry out: a clear carry is a borrow."""
    _carrying("SubC", carry, dstReg, srcReg0, srcReg1, carrySrc, mask)


def Mull(
    dstReg0: RegTensor, dstReg1: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg
) -> None:
    """The 64-bit products: the low halves go to dst0, the high halves to dst1."""
    recorder, lanes = recording("Mull"), lanes_in("Mull", dstReg0, dstReg1, srcReg0, srcReg1)
    recorder.emit(
        _long_multiply(lanes),
        recorder.rows("Mull", srcReg0, srcReg1, mask_in("Mull", mask)),
        [dstReg0, dstReg1],
    )


@cache
def _long_multiply(lanes: Lanes) -> Lanewise:
    require_type("Mull", lanes, "int32 uint32")
    return Lanewise("Mull", [lanes] * 2, [lanes] * 2, long_product, cost_of("Mul", lanes))


def _logic(name: str, dst: Any, sources: tuple[Any, ...], mask: MaskReg, mode: MaskMergeMode) -> None:
    if type(dst) is MaskReg:
        mask_logic(name, dst, *sources, mask)
    else:
        _issue(name, dst, sources, mask, mode)


def _shift(
    name: str, dst: RegTensor, src: RegTensor, counts: RegTensor, mask: MaskReg, mode: MaskMergeMode
) -> None:
    lanes, by = lanes_in(name, dst), lanes_in(name, counts)
    if by.dtype.kind != "i" or by[1:] != lanes[1:]:
        unsupported(
            f"Reg.{name} shifts {describe(lanes)} by signed lanes of the same width, not by {describe(by)}"
        )
    _issue(name, dst, (src, counts.ReinterpretCast(lanes.dtype)), mask, mode)


def _shift_by_scalar(
    name: str, dst: RegTensor, src: RegTensor, count: Any, mask: MaskReg, mode: MaskMergeMode
) -> None:
    if not isinstance(count, Unknown):
        count = int(as_int(count, f"{name}'s count"))
        within(recording(name).core, count, 0, 2**15 - 1, f"{name}'s count")
    _issue(name, dst, (src, Unknown.apply(min, count, 64)), mask, mode, 1)


def Compare(
    dst: MaskReg, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: CMPMODE = CMPMODE.EQ
) -> None:
    """Set the bit of each active lane in which the comparison holds. NE holds for a NaN."""
    recorder, lanes = recording("Compare"), lanes_in("Compare", srcReg0, srcReg1)
    rows = recorder.rows("Compare", srcReg0, srcReg1, mask_in("Compare", mask))
    recorder.emit(
        _comparison("Compare", lanes, CMPMODE(mode), recorder.core.rules), rows, [mask_in("Compare", dst)]
    )


def Compares(
    dst: MaskReg, srcReg: RegTensor, scalarValue: Any, mask: MaskReg, *, mode: CMPMODE = CMPMODE.EQ
) -> None:
    """Compare with a scalar."""
    name = "Compares"
    recorder, lanes = recording(name), lanes_in(name, srcReg)
    operation = _comparison(name, lanes, CMPMODE(mode), recorder.core.rules)
    rows = (
        recorder.rows(name, srcReg)
        + recorder.scalar(lanes, scalarValue)
        + recorder.rows(name, mask_in(name, mask))
    )
    recorder.emit(operation, rows, [mask_in(name, dst)])


@cache
def _comparison(name: str, lanes: Lanes, mode: CMPMODE, rules: Rules) -> Lanewise:
    require_type(name, lanes, _NUMBERS)
    return Lanewise(
        name, [lanes] * 2, [lanes.mask], compare_function(mode.name, lanes.dtype, rules), cost_of(name, lanes)
    )


def Mul(
    dstReg: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 * src1."""
    _issue("Mul", dstReg, (srcReg0, srcReg1), mask, mode)


def Div(
    dstReg: RegTensor,
    srcReg0: RegTensor,
    srcReg1: RegTensor,
    mask: MaskReg,
    *,
    mode: MaskMergeMode | DivSpecificMode = ZEROING,
) -> None:
    """dst = src0 / src1. Subnormals are flushed, unless a DivSpecificMode keeps them."""
    _issue("Div", dstReg, (srcReg0, srcReg1), mask, mode)


def Max(
    dstReg: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The greater of src0 and src1. NaN wins, and -0 < +0."""
    _issue("Max", dstReg, (srcReg0, srcReg1), mask, mode)


def Min(
    dstReg: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The lesser of src0 and src1. NaN wins, and -0 < +0."""
    _issue("Min", dstReg, (srcReg0, srcReg1), mask, mode)


def AbsSub(
    dstReg: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = |src0 - src1|."""
    _issue("AbsSub", dstReg, (srcReg0, srcReg1), mask, mode)


def Prelu(
    dstReg: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 * src1 where src0 is negative, else src0."""
    _issue("Prelu", dstReg, (srcReg0, srcReg1), mask, mode)


def MulAddDst(
    dstReg: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 * src1 + dst, rounded once."""
    _issue("MulAddDst", dstReg, (srcReg0, srcReg1, dstReg), mask, mode)


def MulDstAdd(
    dstReg: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = dst * src0 + src1, rounded once."""
    _issue("MulDstAdd", dstReg, (srcReg0, srcReg1, dstReg), mask, mode)


def Axpy(
    dstReg: RegTensor, srcReg: RegTensor, scalarValue: Any, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src * scalar + dst, rounded once."""
    _issue("Axpy", dstReg, (srcReg, scalarValue, dstReg), mask, mode, 1)


def Adds(
    dstReg: RegTensor, srcReg: RegTensor, scalarValue: Any, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src + scalar."""
    _issue("Adds", dstReg, (srcReg, scalarValue), mask, mode, 1)


def Muls(
    dstReg: RegTensor, srcReg: RegTensor, scalarValue: Any, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src * scalar."""
    _issue("Muls", dstReg, (srcReg, scalarValue), mask, mode, 1)


def Maxs(
    dstReg: RegTensor, srcReg: RegTensor, scalarValue: Any, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The greater of src and a scalar."""
    _issue("Maxs", dstReg, (srcReg, scalarValue), mask, mode, 1)


def Mins(
    dstReg: RegTensor, srcReg: RegTensor, scalarValue: Any, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The lesser of src and a scalar."""
    _issue("Mins", dstReg, (srcReg, scalarValue), mask, mode, 1)


def LeakyRelu(
    dstReg: RegTensor, srcReg: RegTensor, scalarValue: Any, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src * scalar where src is negative, else src."""
    _issue("LeakyRelu", dstReg, (srcReg, scalarValue), mask, mode, 1)


def Abs(dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """dst = |src|. The most negative integer stays as it is."""
    _issue("Abs", dstReg, (srcReg,), mask, mode)


def Neg(dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """dst = -src."""
    _issue("Neg", dstReg, (srcReg,), mask, mode)


def Relu(dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """dst = max(src, 0)."""
    _issue("Relu", dstReg, (srcReg,), mask, mode)


def Exp(
    dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | ExpSpecificMode = ZEROING
) -> None:
    """dst = e^src. Subnormals are flushed, unless an ExpSpecificMode keeps them."""
    _issue("Exp", dstReg, (srcReg,), mask, mode)


def Sqrt(
    dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | SqrtSpecificMode = ZEROING
) -> None:
    """The square root. Subnormals are flushed, unless a SqrtSpecificMode keeps them."""
    _issue("Sqrt", dstReg, (srcReg,), mask, mode)


def Ln(
    dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | LnSpecificMode = ZEROING
) -> None:
    """The natural logarithm. Subnormals are flushed, unless an LnSpecificMode keeps them."""
    _issue("Ln", dstReg, (srcReg,), mask, mode)


def Log(
    dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | LogSpecificMode = ZEROING
) -> None:
    """The same as Ln."""
    _issue("Log", dstReg, (srcReg,), mask, mode)


def And(dstReg: R, srcReg0: R, srcReg1: R, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """Bitwise AND of registers, or of masks."""
    _logic("And", dstReg, (srcReg0, srcReg1), mask, mode)


def Or(dstReg: R, srcReg0: R, srcReg1: R, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """Bitwise OR of registers, or of masks."""
    _logic("Or", dstReg, (srcReg0, srcReg1), mask, mode)


def Xor(dstReg: R, srcReg0: R, srcReg1: R, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """Bitwise XOR of registers, or of masks."""
    _logic("Xor", dstReg, (srcReg0, srcReg1), mask, mode)


def Not(dstReg: R, srcReg: R, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """Bitwise NOT of a register, or of a mask."""
    _logic("Not", dstReg, (srcReg,), mask, mode)


def ShiftLeft(
    dstReg: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """Shift each lane of src0 left by that of src1."""
    _shift("ShiftLeft", dstReg, srcReg0, srcReg1, mask, mode)


def ShiftRight(
    dstReg: RegTensor, srcReg0: RegTensor, srcReg1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """Shift each lane of src0 right by that of src1. A signed type keeps its sign."""
    _shift("ShiftRight", dstReg, srcReg0, srcReg1, mask, mode)


def ShiftLefts(
    dstReg: RegTensor, srcReg: RegTensor, scalarValue: Any, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """Shift left by a scalar."""
    _shift_by_scalar("ShiftLefts", dstReg, srcReg, scalarValue, mask, mode)


def ShiftRights(
    dstReg: RegTensor, srcReg: RegTensor, scalarValue: Any, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """Shift right by a scalar. A signed type keeps its sign."""
    _shift_by_scalar("ShiftRights", dstReg, srcReg, scalarValue, mask, mode)
