"""Gather, GatherB and Scatter: loads and stores at the indices that a register holds."""

from functools import cache

import numpy as np

from npusim.ascendc.regbase.engine.accesses import Access, Indexing, Load, Store
from npusim.ascendc.regbase.engine.lanes import WIDTH, Lanes
from npusim.ascendc.regbase.engine.operations import Shuffle
from npusim.ascendc.regbase.pointers import place, pointer_in, ubuf
from npusim.ascendc.regbase.recorder import recording
from npusim.ascendc.regbase.registers import MaskReg, RegTensor, describe, lanes_in, mask_in, unsupported
from npusim.machine.instruction import Cost
from npusim.machine.memory.local import BLOCK

_BYTE = np.arange(WIDTH)


def Gather(dstReg: RegTensor, src: ubuf | RegTensor, index: RegTensor, mask: MaskReg | None = None) -> None:
    """dst[i] = src[index[i]]. From UB, 8-bit elements fill 16-bit lanes. From a register, the index wraps."""
    recorder = recording("Gather")
    if type(src) is RegTensor:
        operation = _register_gather(lanes_in("Gather", dstReg, src), lanes_in("Gather", index))
        recorder.emit(operation, recorder.rows("Gather", src, index), [dstReg])
        return
    pointer = pointer_in("Gather", src)
    access = _by_element(
        Load, "Gather", lanes_in("Gather", dstReg), lanes_in("Gather", index), pointer.dtype.itemsize
    )
    rows = recorder.rows("Gather", index, mask_in("Gather", mask))
    recorder.emit(access, rows, [dstReg], place(recorder, access, pointer, dstReg))


def Scatter(baseAddr: ubuf, srcReg: RegTensor, index: RegTensor, mask: MaskReg) -> None:
    """base[index[i]] = src[i]. Of 8-bit lanes only the even ones count. Equal indices leave any one value."""
    name = "Scatter"
    recorder, pointer = recording(name), pointer_in(name, baseAddr)
    access = _by_element(Store, name, lanes_in(name, srcReg), lanes_in(name, index), srcReg.dtype.itemsize)
    rows = recorder.rows(name, srcReg, index, mask_in(name, mask))
    recorder.emit(access, rows, (), place(recorder, access, pointer, srcReg))


def GatherB(dstReg: RegTensor, baseAddr: ubuf, index: RegTensor, mask: MaskReg) -> None:
    """Block i comes from byte index[i]. The mask has a 32-bit lane for each of the eight."""
    name = "GatherB"
    recorder, pointer = recording(name), pointer_in(name, baseAddr)
    access = _by_block(lanes_in(name, dstReg), lanes_in(name, index))
    recorder.emit(
        access,
        recorder.rows(name, index, mask_in(name, mask)),
        [dstReg],
        place(recorder, access, pointer, dstReg),
    )


@cache
def _by_element(kind: type[Access], name: str, lanes: Lanes, index: Lanes, size: int) -> Access:
    """`size` is that of an element in UB."""
    pitch = max(lanes.pitch, 2)
    fits = index.dtype.itemsize in (4, 8) if size == 8 else index.dtype.itemsize == pitch
    widens = size == 1 and lanes.dtype.itemsize == (2 if kind is Load else 1)
    if index.dtype.kind not in "ui" or not fits or index.count < WIDTH // pitch:
        unsupported(
            f"Reg.{name} cannot index {describe(lanes)} with {describe(index)}\n"
            "indices are uint16 for elements of 8 and 16 bits, and uint32 for wider ones"
        )
    if not widens and (size != lanes.dtype.itemsize or size == 1):
        unsupported(f"Reg.{name} cannot load elements of {8 * size} bits into lanes of {describe(lanes)}")
    lane, within = np.divmod(_BYTE, pitch)
    offsets = np.concatenate([np.where(within < size, within + row * pitch, -1) for row in range(lanes.rows)])
    lane = np.tile(lane, lanes.rows)
    indexing = Indexing(index, lane, size)
    # The manual wants whole blocks of both, but the vendor's Quantize gathers from any element.
    alignment, cost = size if kind is Load else BLOCK, Cost(name, lanes.dtype, 1)
    return kind(name, [lanes], offsets, alignment, cost, governors=lane * pitch, indexing=indexing)


@cache
def _by_block(lanes: Lanes, index: Lanes) -> Load:
    if index.dtype != np.uint32 or lanes.rows != 1:
        unsupported("Reg.GatherB fills one register, by uint32 indices")
    block, within = np.divmod(_BYTE, BLOCK)
    cost = Cost("Gather", lanes.dtype, 1)
    return Load(
        "GatherB", [lanes], within, BLOCK, cost, governors=block * 4, indexing=Indexing(index, block, 1)
    )


@cache
def _register_gather(lanes: Lanes, index: Lanes) -> Shuffle:
    if index.dtype.kind != "u" or index.dtype.itemsize != lanes.dtype.itemsize or lanes.dtype.itemsize > 4:
        unsupported(
            f"Reg.Gather from a register of {describe(lanes)} needs unsigned indices as wide, up to 32 bits"
        )
    cost = Cost("Gather", lanes.dtype, 1)
    return Shuffle("Gather", [lanes, index], [lanes], lambda picks: picks.astype(np.intp) % lanes.count, cost)
