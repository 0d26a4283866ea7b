"""Transpose and TransDataTo5HD."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import no_work, within
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.decode.lanes import check_addresses
from npusim.ascendc.keywords import lacking
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.tensors import LocalTensor
from npusim.ascendc.vector.common import (
    check_apart,
    check_order,
    common_type,
    either,
    elements,
    inner_event,
    tensor_at,
)
from npusim.ascendc.vector.params import TransDataTo5HDParams, TransposeParamsExt, TransposeType
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import S, V
from npusim.numerics.dtypes import U8, as_dtype

#: The addresses in each list of TransDataTo5HD, and the side of the square that Transpose turns.
NCHW_CONV_ADDR_LIST_SIZE = _SIDE = 16
_PLANES = (TransposeType.TRANSPOSE_NCHW2NHWC, TransposeType.TRANSPOSE_NHWC2NCHW)


@lacking("the library's Transpose, which takes a TransposeType and a tiling,", "transposeType tiling")
def Transpose(
    dst: LocalTensor,
    src: LocalTensor,
    sharedTmpBuffer: LocalTensor | None = None,
    transposeParams: TransposeParamsExt | tuple[int, ...] | None = None,
    *tiling: Any,
) -> None:
    """Transpose a 16 x 16 square of 16-bit elements, or by `transposeParams` convert between NCHW and NHWC."""
    core = current_core()
    if tiling or isinstance(sharedTmpBuffer, TransposeType) or isinstance(transposeParams, TransposeType):
        not_modelled("the library's Transpose, which takes a TransposeType and a tiling,")
    n, c, h, w, kind = TransposeParamsExt.of(transposeParams).values
    kind = TransposeType(kind)
    if transposeParams is None or (kind, h, w) == (TransposeType.TRANSPOSE_ND2ND_B16, _SIDE, _SIDE):
        core.execute(decoded(core, _decode_square, dst, src))
    elif kind in _PLANES and n * c * h * w:
        to_nhwc = kind == TransposeType.TRANSPOSE_NCHW2NHWC
        core.execute(decoded(core, _decode_planes, dst, src, sharedTmpBuffer, (n, c, h * w), to_nhwc))
    elif kind in _PLANES or kind == TransposeType.TRANSPOSE_TYPE_NONE:
        no_work(core, "Transpose", "an empty shape or no type", vector=False)
    else:
        core.tick()
        core.report(
            "suspicious",
            f"Transpose does nothing with {kind.name}, hSize {h} and wSize {w}\n"
            f"it takes TRANSPOSE_ND2ND_B16 with both sizes {_SIDE}, {_PLANES[0].name} or {_PLANES[1].name}",
        )


def _turning(
    out: UbOperand, source: UbOperand, rows: int, columns: int, clobbers: list[UbOperand]
) -> Instruction:
    def compute(values: np.ndarray, result: np.ndarray) -> None:
        result[...] = values.reshape(-1, rows, columns).swapaxes(1, 2).flatten()

    cost = Cost("Transpose", out.dtype, -(-out.shape[0] * out.dtype.itemsize // (_SIDE * BLOCK)))
    return Instruction("Transpose", V, [source], [out], compute, cost, moves=True, clobbers=clobbers)


def _decode_square(core: Core, dst: LocalTensor, src: LocalTensor) -> Instruction:
    common_type(core, "Transpose", True, dst, src)
    out, source = (
        elements(core, f"Transpose's {role}", t, _SIDE * _SIDE) for role, t in (("dst", dst), ("src", src))
    )
    if dst.address != src.address:
        check_apart(core, "Transpose", out, source)
    return _turning(out, source, _SIDE, _SIDE, [])


def _decode_planes(
    core: Core,
    dst: LocalTensor,
    src: LocalTensor,
    tmp: LocalTensor,
    shape: tuple[int, int, int],
    to_nhwc: bool,
) -> Instruction:
    n, c, plane = shape
    size = common_type(core, "TransDataTo5HD", True, dst, src).itemsize
    within(core, plane, 0, 4095, "Transpose's hSize * wSize")
    if plane * size % BLOCK:
        core.report(
            "misaligned", f"Transpose's hSize * wSize is {plane * size} B, not a multiple of {BLOCK} B"
        )
    out, source = (
        elements(core, f"Transpose's {role}", t, n * c * plane) for role, t in (("dst", dst), ("src", src))
    )
    if c == 1:  # a plain copy
        check_apart(core, "Transpose", out, source)
        return _turning(out, source, 1, plane, [])
    tiles = c + 2 if to_nhwc else 2 * c + 1
    scratch = elements(
        core, "Transpose's sharedTmpBuffer", tmp, tiles * max(_SIDE, BLOCK // size) * BLOCK, U8
    )
    for first, second in ((out, source), (scratch, source), (scratch, out)):
        check_apart(core, "Transpose", first, second)
    return _turning(out, source, *((c, plane) if to_nhwc else (plane, c)), [scratch])


def TransDataTo5HD(
    *arguments: Any,
    dstList: Any = None,
    srcList: Any = None,
    nchwconvParams: Any = None,
    dst: Any = None,
    src: Any = None,
) -> None:
    """`([dtype,] dstList, srcList, nchwconvParams)`: each repeat transposes 16 blocks into 16 blocks.

    The lists hold 16 tensors. With a dtype in front they hold UB addresses, and may be the uint64 tensors `dst` and
    `src`, whose first four entries are then overwritten. A single repeat starts one stride past the addresses.
    """
    core = current_core()
    named = (either(dstList, dst), either(srcList, src), nchwconvParams)
    given = [*arguments, *(value for value in named if value is not None)]
    if len(given) not in (3, 4):
        raise TypeError("write TransDataTo5HD([dtype,] dstList, srcList, nchwconvParams)")
    dtype = as_dtype(given[0]) if len(given) == 4 else None
    dstList, srcList, nchwconvParams = given[-3:]
    lists = (_rows(core, "dstList", dstList, dtype), _rows(core, "srcList", srcList, dtype))
    for table in (dstList, srcList):
        if isinstance(table, LocalTensor):
            core.execute(decoded(core, _decode_packing, table))
            inner_event(core, "TransDataTo5HD", S, V)
    params = TransDataTo5HDParams.of(nchwconvParams)
    if params.repeatTimes:
        core.execute(decoded(core, _decode_lists, *lists, params.values))
    else:
        no_work(core, "TransDataTo5HD", "repeatTimes 0", vector=False)
        check_addresses(core, "TransDataTo5HD", *lists[0], *lists[1])


def _rows(
    core: Core, role: str, given: LocalTensor | Sequence[Any], dtype: np.dtype | None
) -> tuple[LocalTensor, ...]:
    what = f"TransDataTo5HD's {role}"
    rows = _addresses(core, what, given) if isinstance(given, LocalTensor) else list(given)
    if len(rows) != _SIDE:
        raise TypeError(f"{what} needs {_SIDE} entries, not {len(rows)}")
    if all(isinstance(row, LocalTensor) for row in rows):
        return tuple(rows)
    if dtype is None:
        raise TypeError("with addresses, write TransDataTo5HD(dtype, dstList, srcList, params)")
    return tuple(tensor_at(core, what, row, dtype) for row in rows)


def _addresses(core: Core, what: str, tensor: LocalTensor) -> list[Any]:
    """The addresses in a tensor, which the scalar pipe reads."""
    table = elements(core, what, tensor, _SIDE, np.dtype(np.uint64))
    values = core.execute(
        Instruction("TransDataTo5HD", S, [table], (), np.ndarray.tolist, Cost("scalar", table.dtype))
    )
    origin = None if table.is_defined() else table.origin("TransDataTo5HD", core.site())
    return [Unknown(value, origin) for value in values or [None] * _SIDE]


def _decode_packing(core: Core, table: LocalTensor) -> Instruction:
    """The scalar pipe packs the 16 addresses into the table's first four entries, for the vector pipe to load."""
    packed = elements(core, "TransDataTo5HD's table of addresses", table, 4, np.dtype(np.uint64))
    name = "TransDataTo5HD (which packs its addresses in place)"
    return Instruction(name, S, (), (), lambda: None, Cost("scalar", packed.dtype), clobbers=[packed])


def _decode_lists(
    core: Core, dsts: tuple[LocalTensor, ...], srcs: tuple[LocalTensor, ...], params: tuple[int, ...]
) -> Instruction:
    name = "TransDataTo5HD"
    dtype = common_type(core, name, True, *dsts, *srcs)
    dst_high, src_high, repeats, dst_stride, src_stride = params
    per_block = BLOCK // dtype.itemsize
    width = min(per_block, _SIDE)
    steps = np.arange(repeats)[:, None] + (repeats == 1)

    def side(role: str, rows: tuple[LocalTensor, ...], stride: int, high: int) -> list[UbOperand]:
        offsets = steps * stride * per_block + np.arange(width) + high * (per_block - width)
        return [elements(core, f"{name}'s {role}[{i}]", row, offsets) for i, row in enumerate(rows)]

    writes, reads = side("dstList", dsts, dst_stride, dst_high), side("srcList", srcs, src_stride, src_high)
    repeat = np.arange(repeats).repeat(width)
    for out in writes if repeats > 1 else ():
        for source in reads:
            check_order(core, name, out, repeat, source, repeat)

    def compute(*arrays: np.ndarray) -> None:
        columns = np.stack(arrays[:_SIDE], axis=1).reshape(repeats, _SIDE, width)
        for i, result in enumerate(arrays[_SIDE:]):
            result[...] = columns[:, i].ravel()

    return Instruction(name, V, reads, writes, compute, Cost(name, dtype, repeats), moves=True)
