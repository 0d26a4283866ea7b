"""The reductions of a matrix along one axis, which a Pattern names: AR reduces each row, and RA each column.

Each takes `(pattern, dstTensor, srcTensor[, sharedTmpBuffer], srcShape, srcInnerPad)`. The basic API has a
ReduceSum, a ReduceMax and a ReduceMin too, which pass this form on to `reduce_by_pattern`.
"""

import math
from enum import Enum
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import fitted, no_work
from npusim.ascendc.library.barriers import Barriers, First
from npusim.ascendc.library.builder import Builder, Plan, issue
from npusim.ascendc.library.overloads import is_tensor, leading, needed, with_scratch
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.tensors import LocalTensor
from npusim.machine.context import current_core
from npusim.numerics.dtypes import F16, U8, is_float
from npusim.numerics.library import reductions, row_advice
from npusim.numerics.library.alu import Value
from npusim.numerics.library.reductions import Reduced
from npusim.numerics.library.rows import LANES, fold, join
from npusim.numerics.library.scratch import BLOCK_BYTES, REPEAT_BYTES, align, padded


class ReducePattern(Enum):
    """The patterns, as the host's helpers and NormalizeConfig name them."""

    AR, RA, R, ARA, ARAR, ARARA, ARARAR, ARARARA = range(8)
    ARARARAR, ARARARARA, RAR, RARA, RARAR, RARARA, RARARAR, RARARARA = range(8, 16)


class Pattern:
    """`Pattern.Reduce.AR` and `Pattern.Reduce.RA`: an R axis is reduced, and an A axis is kept."""

    @cpp(types=True)
    class Reduce(Enum):
        R, RA, AR, ARA, ARAR, ARARA, ARARAR, ARARARA = range(8)
        ARARARAR, ARARARARA, RAR, RARA, RARAR, RARARA, RARARAR, RARARARA = range(8, 16)


_INSTRUCTIONS = {
    **dict.fromkeys(("ReduceSum", "ReduceMean"), "Add"),
    **dict.fromkeys(("ReduceMax", "ReduceAny"), "Max"),
    **dict.fromkeys(("ReduceMin", "ReduceAll"), "Min"),
    "ReduceProd": "Mul",
}
#: The memory function's sum takes this many rows at a time.
_BATCH = 248


def ReduceMean(pattern: Pattern.Reduce, *arguments: Any, isReuseSource: bool = False, **named: Any) -> None:
    """`(pattern, dst, src[, sharedTmpBuffer], srcShape, srcInnerPad)`: ReduceSum, times 1 / n in float32."""
    reduce_by_pattern("ReduceMean", (pattern, *arguments), isReuseSource, named)


def ReduceProd(pattern: Pattern.Reduce, *arguments: Any, isReuseSource: bool = False, **named: Any) -> None:
    """`(pattern, dst, src[, sharedTmpBuffer], srcShape, srcInnerPad)`: the product of each row or column."""
    reduce_by_pattern("ReduceProd", (pattern, *arguments), isReuseSource, named)


def ReduceAny(pattern: Pattern.Reduce, *arguments: Any, isReuseSource: bool = False, **named: Any) -> None:
    """`(pattern, dst, src[, sharedTmpBuffer], srcShape, srcInnerPad)`: 1 where any of these 0s and 1s is 1."""
    reduce_by_pattern("ReduceAny", (pattern, *arguments), isReuseSource, named)


def ReduceAll(pattern: Pattern.Reduce, *arguments: Any, isReuseSource: bool = False, **named: Any) -> None:
    """`(pattern, dst, src[, sharedTmpBuffer], srcShape, srcInnerPad)`: 1 where all of these 0s and 1s are 1."""
    reduce_by_pattern("ReduceAll", (pattern, *arguments), isReuseSource, named)


def reduce_by_pattern(name: str, arguments: tuple[Any, ...], reuse: bool, named: dict[str, Any]) -> None:
    """`arguments` may end with the defaults of the basic call that passed them on."""
    template, operands = leading(tuple(given for given in arguments if given is not None))
    shape_at = next((i for i, given in enumerate(operands) if not is_tensor(given)), len(operands))
    operands = operands[: shape_at + 2] if "srcShape" not in named else operands[:shape_at]
    pattern = template[-1] if template else None
    if not isinstance(pattern, Pattern.Reduce | ReducePattern):
        raise TypeError(
            f"write {name}(ac.Pattern.Reduce.AR, dst, src[, sharedTmpBuffer], srcShape, srcInnerPad)"
        )
    if pattern.name not in ("AR", "RA"):
        current_core().fail("unsupported", f"{name} takes the patterns AR and RA, not {pattern.name}")
    _reduce(name, pattern.name == "AR", bool(reuse), *operands, **named)


def _reduce(
    name: str,
    by_rows: bool,
    reuse: bool,
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: Any = None,
    srcShape: Any = None,
    srcInnerPad: Any = None,
) -> None:
    scratch, shape, pad = with_scratch(sharedTmpBuffer, srcShape, srcInnerPad)
    if len(needed(shape, f"{name}'s srcShape")) < 2:
        raise TypeError(f"{name}'s srcShape is (rows, columns), not {shape!r}")
    rows, columns = (fitted(length, 32, f"a length of {name}'s srcShape") for length in shape[:2])
    if rows and columns:
        issue(name, _decode, scratch, dstTensor, srcTensor, by_rows, rows, columns, bool(pad), reuse)
    elif rows if by_rows else columns:
        current_core().fail("out-of-range", f"{name} of the shape {rows, columns} has nothing to reduce")
    else:
        no_work(current_core(), name, f"the shape {rows, columns}")


def _decode(
    call: Builder,
    scratch: LocalTensor,
    dst: LocalTensor,
    src: LocalTensor,
    by_rows: bool,
    rows: int,
    columns: int,
    inner_pad: bool,
    reuse: bool,
) -> Plan:
    operation, dtype = _INSTRUCTIONS[call.name], call.source_type(dst=dst, src=src)
    pitch = padded(columns, dtype.itemsize)
    aligned = pitch == columns
    if not aligned and rows > 1:
        _check_padding(call, columns, inner_pad, by_rows)
    if call.registers:
        packed = not aligned and not (by_rows and columns == 1)
        pitch, reuse = columns, reuse or (packed and _takes_packed_rows(call))
        x = call.read("src", src, rows, columns, align=dtype.itemsize if packed else BLOCK_BYTES)
        reduce = reductions.register_rows if by_rows else reductions.register_columns
        reduced = reduce(operation, x if by_rows else x.swap(), aligned, reuse)
    else:
        x = call.read("src", src, rows, columns, pitch=pitch)
        reduced = _memory_rows(call, operation, x, reuse) if by_rows else _memory_columns(operation, x)
        call.barriers = Barriers(First.AFTER_READING, at_the_end=not by_rows or operation == "Add")
    result = reduced.result[:, 0]
    if call.name == "ReduceMean":
        result = result * (1 / (columns if by_rows else rows))
    if call.registers and by_rows and aligned and 1 < columns < REPEAT_BYTES // 2 // dtype.itemsize:
        result = _in_eights(call, result)
    free = call.registers and (columns > 1 if by_rows else not aligned)
    call.write("dst", dst, result, align=dtype.itemsize if free else BLOCK_BYTES)
    if reuse and by_rows:
        call.lose("src", src, rows, min(reduced.in_place, columns), pitch=pitch)
        if reduced.in_place and not call.registers:  # the partial results are then packed at the start
            call.lose("src", src, rows * (reduced.in_place if operation == "Add" else 8))
    elif reuse:
        call.lose("src", src, reduced.in_place * pitch)
    advised = row_advice.by_pattern(call.name, rows, columns, dtype, by_rows, reuse)
    call.scratch(scratch, _scratch_bytes(call, x, by_rows, reuse, reduced.in_scratch), advised=advised)
    return call.plan()


def _takes_packed_rows(call: Builder) -> bool:
    return call.name in ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")


def _check_padding(call: Builder, columns: int, inner_pad: bool, by_rows: bool) -> None:
    """Neither chip looks at srcInnerPad: one always finds its rows padded to blocks, and the other never."""
    chip = call.core.soc.name
    if call.registers and not (by_rows and columns == 1):
        message = f"of rows of {columns} elements loads them unaligned on {chip}\npad them to whole blocks"
        call.require(_takes_packed_rows(call), message, "misaligned")
        if inner_pad:
            call.notes.append(
                f"{call.name} ignores srcInnerPad on {chip}: the rows are {columns} elements apart"
            )
    elif not call.registers and not inner_pad:
        call.notes.append(f"{call.name} ignores srcInnerPad on {chip}: each row starts on a 32 B block")


def _in_eights(call: Builder, result: Value) -> Value:
    """The register function reduces eight short rows at once. Each that is missing gives the result of no lanes."""
    dtype, missing = result.dtype, -result.shape[0] % 8
    by_blocks = _takes_packed_rows(call) and dtype.itemsize in (2, 4)
    if not (by_blocks and missing) or dtype == "bfloat16":
        return result
    low, high = (-math.inf, math.inf) if is_float(dtype) else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    empty = {"ReduceMax": low, "ReduceMin": high}.get(call.name, 0)
    return join(result, call.alu.duplicate(empty, dtype).spread(missing))


def _memory_rows(call: Builder, operation: str, x: Value, reuse: bool) -> Reduced:
    rows, columns = x.shape
    in_blocks = x.dtype == U8 or (operation == "Add" and columns <= 8)
    overflows = operation == "Add" and reuse and (rows > _BATCH and columns > LANES)
    if overflows or (in_blocks and rows >= 2 * 255 * 8):
        not_modelled(f"{call.name} of {rows} rows of {columns}, where the vendor's code loses its place,")
    if operation == "Add" and 2040 < columns <= 2048 and rows > 16:
        not_modelled(f"{call.name} of {rows} rows of {columns}, where a stride of the vendor's code wraps,")
    if operation == "Mul" or x.dtype == U8:
        call.passes = rows
    if x.dtype == U8:
        return Reduced(reductions.memory_rows(operation, x.cast(F16)).result.cast(U8))
    return reductions.memory_rows(operation, x)


def _memory_columns(operation: str, x: Value) -> Reduced:
    reduced = reductions.memory_columns(operation, x.swap())
    if x.dtype != U8:
        return reduced
    return reduced._replace(result=fold("Or" if operation == "Max" else "And", x.swap()))


def _scratch_bytes(call: Builder, x: Value, by_rows: bool, reuse: bool, per_row: int) -> int:
    (rows, columns), size = x.shape, x.dtype.itemsize
    if call.registers:
        return 0 if reuse else per_row * (rows if by_rows else columns) * size
    if not by_rows:
        return 0 if reuse else per_row * padded(columns, size) * size
    if x.dtype == U8:
        return 2 * align(columns, BLOCK_BYTES) + rows * BLOCK_BYTES
    if call.name == "ReduceProd":
        return REPEAT_BYTES + (0 if reuse else (rows - 1) * BLOCK_BYTES + per_row * size)
    if reuse or not per_row:
        return 0
    if _INSTRUCTIONS[call.name] == "Add":  # a later batch starts one repeat a row further on
        return (
            max(start * LANES + min(rows - start, _BATCH) * per_row for start in range(0, rows, _BATCH))
            * size
        )
    return rows * per_row * size
