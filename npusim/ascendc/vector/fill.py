"""Copy and Brcb: writing a tensor in a fixed pattern."""

from __future__ import annotations

import numpy as np

from npusim.ascendc.decode.arguments import fitted, no_work
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.decode.lanes import REPEAT, Extent, Lanes, check_addresses, operand, select_lanes
from npusim.ascendc.movement.transfers import move
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.ascendc.vector.common import check_order, common_type, elements, note_in_place, row_offsets
from npusim.ascendc.vector.params import BrcbRepeatParams, CopyRepeatParams
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.ordering.pipes import V
from npusim.machine.registers import FULL_MASK, Mask


def Copy(
    dst: LocalTensor,
    src: LocalTensor,
    count: Extent = None,
    repeatTime: int | None = None,
    repeatParams: CopyRepeatParams | tuple[int, ...] | None = None,
    *,
    mask: Extent = None,
    isSetMask: bool = True,
) -> None:
    """Copy the masked lanes of each repeat within UB. In counter mode the mask is the length of each repeat."""
    core = current_core()
    size = local(dst, "Copy's dst").dtype.itemsize
    if repeatTime is None and not core.soc.register_based:
        core.fail(
            "unsupported",
            f"Copy has no count form on {core.soc.name}\ngive a mask and repeats, or use DataCopy",
        )
    strides = (1, 1, 8, 8) if repeatTime is None else CopyRepeatParams.of(repeatParams).values
    lanes = select_lanes(
        core, "Copy", size, count if mask is None else mask, repeatTime, isSetMask or repeatTime is None
    )
    rows = int(repeatTime) % 256 if repeatTime is not None and core.registers.mask.counter else None
    if lanes and rows == 0:
        no_work(core, "Copy", "repeatTime 0")
    if lanes and rows != 0:
        core.execute(decoded(core, _decode_copy, dst, src, lanes, strides, rows))
    else:
        check_addresses(core, "Copy", dst, src)


def _decode_copy(
    core: Core, dst: LocalTensor, src: LocalTensor, lanes: Lanes, strides: tuple[int, ...], rows: int | None
) -> Instruction:
    dtype = common_type(core, "Copy", False, dst, src)

    def side(what: str, tensor: LocalTensor, block: int, repeat: int) -> UbOperand:
        if rows is None:
            return operand(core, what, tensor, lanes, block, repeat)
        return elements(
            core, what, tensor, row_offsets(core, what, (rows, lanes.total), dtype.itemsize, (block, repeat))
        )

    out, source = side("Copy's dst", dst, *strides[0::2]), side("Copy's src", src, *strides[1::2])
    repeat, lane = lanes.positions()
    if rows is not None:
        repeat, lane = np.divmod(np.arange(rows * lanes.total), lanes.total)
    if strides[0] == 0 and lane.max() >= BLOCK // dtype.itemsize:
        core.report(
            "overlap",
            "Copy with a dstStride of 0 writes its blocks over each other\nblocks in a row have a stride of 1",
        )
    check_order(core, "Copy", out, repeat, source, repeat)
    return Instruction(
        "Copy", V, [source], [out], move, Cost("Copy", dtype, lanes.repeats * (rows or 1)), moves=True
    )


def Brcb(
    dst: LocalTensor, src: LocalTensor, repeatTime: int, repeatParams: BrcbRepeatParams | tuple[int, ...]
) -> None:
    """Each repeat takes the next 8 elements of src, and fills one 32 B block of dst with each."""
    core = current_core()
    repeats = fitted(repeatTime, 8, "Brcb's repeatTime")
    if not core.soc.register_based:
        core.registers.set_mask(Mask(core.registers.mask.counter, FULL_MASK.bits))
    if repeats:
        core.execute(decoded(core, _decode_brcb, dst, src, repeats, BrcbRepeatParams.of(repeatParams).values))
    else:
        no_work(core, "Brcb", "repeatTime 0")
        check_addresses(core, "Brcb", dst, src)


def _decode_brcb(
    core: Core, dst: LocalTensor, src: LocalTensor, repeats: int, strides: tuple[int, int]
) -> Instruction:
    dtype = common_type(core, "Brcb", False, dst, src)
    if strides[0] == 0:
        core.report(
            "out-of-range", "Brcb's dstBlkStride is 0, which is undefined\nblocks in a row have a stride of 1"
        )
    lanes = Lanes.counted(REPEAT // dtype.itemsize, repeats * REPEAT // dtype.itemsize)
    out, source = (
        operand(core, "Brcb's dst", dst, lanes, *strides),
        elements(core, "Brcb's src", src, 8 * repeats),
    )
    if check_order(core, "Brcb", out, lanes.positions()[0], source, np.arange(8 * repeats) // 8):
        note_in_place(core, "Brcb", "src", out, source.span)

    def compute(values: np.ndarray, result: np.ndarray) -> None:
        result[...] = values.repeat(BLOCK // dtype.itemsize)

    return Instruction("Brcb", V, [source], [out], compute, Cost("Brcb", dtype, repeats), moves=True)
