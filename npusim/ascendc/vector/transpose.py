"""Transpose and TransDataTo5HD."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import no_work, within
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.types.tensors import LocalTensor
from npusim.ascendc.vector.common import check_apart, check_order, common_type, elements, tensor_at
from npusim.ascendc.vector.params import TransDataTo5HDParams, TransposeParamsExt, TransposeType
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import V
from npusim.numerics.dtypes import U8, as_dtype

#: The addresses in each list of TransDataTo5HD, and the side of the square that Transpose turns.
NCHW_CONV_ADDR_LIST_SIZE = _SIDE = 16


def Transpose(
    dst: LocalTensor,
    src: LocalTensor,
    sharedTmpBuffer: LocalTensor | None = None,
    transposeParams: TransposeParamsExt | tuple[int, ...] | None = None,
) -> None:
    """Transpose a 16 x 16 square of 16-bit elements, or by `transposeParams` convert between NCHW and NHWC."""
    core = current_core()
    n, c, h, w, kind = TransposeParamsExt.of(transposeParams).values
    if TransposeType(kind) == TransposeType.TRANSPOSE_ND2ND_B16:
        core.execute(decoded(core, _decode_square, dst, src))
    elif kind == TransposeType.TRANSPOSE_TYPE_NONE or not n * c * h * w:
        no_work(core, "Transpose", "an empty shape or no type", vector=False)
    else:
        to_nhwc = kind == TransposeType.TRANSPOSE_NCHW2NHWC
        core.execute(decoded(core, _decode_planes, dst, src, sharedTmpBuffer, (n, c, h * w), to_nhwc))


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
    tiles = c + 2 if to_nhwc else 2 * c + 1
    scratch = elements(
        core, "Transpose's sharedTmpBuffer", tmp, tiles * max(_SIDE, BLOCK // size) * BLOCK, U8
    )
    for first, second in ((out, source), (scratch, source), (scratch, out)):
        check_apart(core, "Transpose", first, second)
    return _turning(out, source, *((c, plane) if to_nhwc else (plane, c)), [scratch])


def TransDataTo5HD(dstList: Any, srcList: Any, nchwconvParams: Any, *rest: Any) -> None:
    """Each repeat transposes the 16 blocks of srcList into the 16 blocks of dstList.

    The lists hold 16 tensors. With a dtype in front, as `TransDataTo5HD(dtype, dstList, srcList, params)`, they
    hold UB addresses, and may be uint64 tensors. A single repeat starts one stride past the addresses.
    """
    core, dtype = current_core(), None
    if rest:
        dtype, dstList, srcList, (nchwconvParams,) = as_dtype(dstList), srcList, nchwconvParams, rest
    lists = (_rows(core, "dstList", dstList, dtype), _rows(core, "srcList", srcList, dtype))
    params = TransDataTo5HDParams.of(nchwconvParams)
    if params.repeatTimes:
        core.execute(decoded(core, _decode_lists, *lists, params.values))
    else:
        no_work(core, "TransDataTo5HD", "repeatTimes 0", vector=False)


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
    """The addresses in a tensor, which the vector pipe reads."""
    table = elements(core, what, tensor, _SIDE, np.dtype(np.uint64))
    values = core.execute(
        Instruction("TransDataTo5HD", V, [table], (), np.ndarray.tolist, Cost("Copy", U8, 1))
    )
    origin = None if table.is_defined() else table.origin("TransDataTo5HD", core.site())
    return [Unknown(value, origin) for value in values or [None] * _SIDE]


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
