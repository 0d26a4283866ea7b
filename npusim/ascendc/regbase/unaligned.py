"""Loads and stores at any address. An unaligned register carries part of a block from each call to the next."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from npusim.ascendc.decode.arguments import fitted, within
from npusim.ascendc.regbase.aligned import LOAD, STORE, form_of
from npusim.ascendc.regbase.engine.accesses import Load as LoadAccess
from npusim.ascendc.regbase.engine.accesses import Store as StoreAccess
from npusim.ascendc.regbase.engine.lanes import BYTES, WIDTH, Lanes
from npusim.ascendc.regbase.engine.operations import Mark, PackBits, Shuffle
from npusim.ascendc.regbase.enums import PostLiteral
from npusim.ascendc.regbase.masks import byte_range
from npusim.ascendc.regbase.pointers import place, pointer_in, ubuf
from npusim.ascendc.regbase.rearranging import deinterleaving, interleaving
from npusim.ascendc.regbase.recorder import Recorder, recording
from npusim.ascendc.regbase.registers import (
    AddrReg,
    MaskReg,
    RegTensor,
    UnalignReg,
    lanes_in,
    register_lanes,
    unsupported,
)
from npusim.findings.sites import Site, show
from npusim.machine.instruction import Cost
from npusim.machine.memory.local import BLOCK
from npusim.numerics.dtypes import UNSIGNED

_BYTE = np.arange(WIDTH)
_BLOCK_LOAD = LoadAccess("LoadUnAlign", [BYTES], np.where(_BYTE < BLOCK, _BYTE, -1), 0, None)
_STORE = StoreAccess("StoreUnAlign", [BYTES], _BYTE, 1, None, governors=_BYTE)


class _Piece(NamedTuple):
    """Bytes `start` to `stop` of a row, which belong at those distances from `pointer`."""

    row: int
    pointer: ubuf
    start: int
    stop: int
    source: Any
    site: Site


@dataclass
class _Carried:
    #: For loads: the address of the block that it holds, that block's row, and the call that put it there.
    block: int | None = None
    row: int = 0
    loaded_at: Site | None = None
    #: Where the next load may also start. The manual does not say which block a load with no stride keeps.
    nearby: range = range(0)
    #: For stores: what has not reached UB yet.
    waiting: list[_Piece] = field(default_factory=list)

    @property
    def end(self) -> int:
        return self.waiting[-1].pointer.address + self.waiting[-1].stop


def _carried(recorder: Recorder, name: str, ureg: Any) -> _Carried:
    if type(ureg) is not UnalignReg:
        raise TypeError(f"Reg.{name} expects an UnalignRegForLoad or UnalignRegForStore, not {ureg!r}")
    return recorder.unaligned.get(ureg.cells[0]) or recorder.unaligned.setdefault(ureg.cells[0], _Carried())


@cache
def _mark(name: str, lanes: Lanes | None, cost: Cost) -> Mark:
    return Mark(name, [lanes] if lanes else [], cost, written=0)


# Loads


def LoadUnAlignPre(ureg: UnalignReg, srcAddr: ubuf, areg: AddrReg | None = None) -> None:
    """Keep the block at the address in `ureg`. Call it before LoadUnAlign, and again after every jump."""
    name = "LoadUnAlignPre"
    recorder, pointer = recording(name), pointer_in(name, srcAddr)
    carried = _carried(recorder, name, ureg)
    _lose_waiting(recorder, carried, "the register is used for a load")
    recorder.emit(_mark(name, None, LOAD), ())
    _keep_block(recorder, carried, pointer.moved(areg.bytes(recorder, name)) if areg else pointer)


def _keep_block(recorder: Recorder, carried: _Carried, pointer: ubuf) -> None:
    block = pointer.moved(-(pointer.address % BLOCK))
    carried.block, carried.loaded_at, carried.nearby = block.address, recorder.core.site(), range(0)
    carried.row = recorder.emit(_BLOCK_LOAD, (), (), place(recorder, _BLOCK_LOAD, block))


def LoadUnAlign(*arguments: Any) -> Any:
    """Load 256 B from any address: `(dst, ureg, p)`, `(dst, ureg, p, addrReg, 0)`, or `(dst, ureg, p, stride)`,
    which returns the advanced pointer."""
    name = "LoadUnAlign"
    recorder, form = recording(name), form_of(arguments)
    if not 3 <= len(form.rest) <= 5:
        raise TypeError("Reg.LoadUnAlign takes a register, an UnalignRegForLoad and a pointer")
    dst, ureg, pointer, *rest = form.rest
    lanes, carried, pointer = lanes_in(name, dst), _carried(recorder, name, ureg), pointer_in(name, pointer)
    stride = None
    if rest and type(rest[0]) is AddrReg:
        pointer = pointer.moved(rest[0].bytes(recorder, name))
    elif rest:
        _require_update(name, form.post)
        stride = int(fitted(rest[0], 32, "LoadUnAlign's stride")) * pointer.dtype.itemsize
    if lanes.rows == 1:
        recorder.assign(dst, [_load(recorder, carried, dst, lanes, pointer, stride)])
    else:
        halves, step = register_lanes(UNSIGNED[lanes.pitch]), WIDTH if stride is None else min(stride, WIDTH)
        first = _load(recorder, carried, dst, halves, pointer, step)
        second = _load(recorder, carried, dst, halves, pointer.moved(step), stride and stride - step)
        recorder.emit(deinterleaving(name, halves, None), (first, second), [dst])
    return None if stride is None else pointer.moved(stride)


def _load(
    recorder: Recorder, carried: _Carried, dst: RegTensor, lanes: Lanes, pointer: ubuf, stride: int | None
) -> int:
    access, skipped = _loading(lanes), pointer.address % BLOCK
    row = recorder.emit(access, (), (), place(recorder, access, pointer, dst))
    if skipped and carried.block == pointer.address - skipped:
        row = recorder.emit(_joining(skipped), (carried.row, row))
    elif skipped and pointer.address not in carried.nearby:
        stale = recorder.undefined(
            "the leading bytes of a LoadUnAlign with no LoadUnAlignPre at that address"
        )
        row = recorder.emit(_joining(skipped), (stale, row))
    _keep_block(recorder, carried, pointer.moved(WIDTH if stride is None else min(stride, WIDTH)))
    if stride is None:
        carried.nearby = range(pointer.address, pointer.address + WIDTH)
    return row


@cache
def _loading(lanes: Lanes) -> LoadAccess:
    return LoadAccess("LoadUnAlign", [lanes], _BYTE, 1, LOAD)


@cache
def _joining(skipped: int) -> Shuffle:
    """The rest of the kept block, and then what follows it."""
    return Shuffle(
        "LoadUnAlign", [BYTES] * 2, [BYTES], _BYTE + np.where(_BYTE < BLOCK - skipped, skipped, WIDTH), None
    )


def Load(dstReg: RegTensor, srcAddr: ubuf) -> None:
    """LoadUnAlignPre and LoadUnAlign in one call."""
    ureg = UnalignReg()
    LoadUnAlignPre(ureg, srcAddr)
    LoadUnAlign(dstReg, ureg, srcAddr)


def _require_update(name: str, post: PostLiteral | None) -> None:
    if post is PostLiteral.POST_MODE_NORMAL:
        unsupported(f"Reg.{name} with a stride has only POST_MODE_UPDATE")


# Stores


def StoreUnAlign(*arguments: Any) -> Any:
    """Append lanes at any address. Those past the last 32 B boundary wait in `ureg`, until StoreUnAlignPost.

    `(p, src, ureg, count)` and `(p, mask, ureg)` return the advanced pointer. `(p, src, ureg, addrReg)` stores
    the whole register. `(p, src, ureg)` stores the lanes that Squeeze has just counted, after all earlier ones.
    """
    name = "StoreUnAlign"
    recorder, form = recording(name), form_of(arguments)
    if len(form.rest) not in (3, 4):
        raise TypeError("Reg.StoreUnAlign takes a pointer, a register and an UnalignRegForStore")
    pointer, src, ureg, *rest = form.rest
    pointer, after = pointer_in(name, pointer), None
    if type(src) is MaskReg:
        lanes = register_lanes(pointer.dtype).mask
        if lanes.pitch not in (2, 4):
            unsupported("Reg.StoreUnAlign stores a mask through a pointer to a type of 16 or 32 bits")
        rows = recorder.rows(name, src)
        parts, size = [recorder.emit(_packing(lanes), (*rows, byte_range(recorder)))], lanes.count // 8
        after = pointer.moved(size)
    else:
        lanes, rows = lanes_in(name, src), recorder.rows(name, src)
        parts = list(rows)
        if lanes.rows == 2:
            first = recorder.emit(interleaving(name, register_lanes(UNSIGNED[lanes.pitch]), None), rows)
            parts = [first, first + 1]
        if not rest:
            pointer, size = _after_squeezed(recorder, pointer, form.post)
        elif type(rest[0]) is AddrReg:
            pointer, size = pointer.moved(rest[0].bytes(recorder, name)), WIDTH
        else:
            _require_update(name, form.post)
            count, most = (
                int(fitted(rest[0], 32, "StoreUnAlign's count")),
                WIDTH * lanes.rows // pointer.dtype.itemsize,
            )
            within(
                recorder.core, count, 0, most, "StoreUnAlign's count", "one call stores one register at most"
            )
            size, after = min(count, most) * pointer.dtype.itemsize, pointer + count
    for i, row in enumerate(parts):
        piece = _Piece(
            row, pointer.moved(i * WIDTH), 0, min(size - i * WIDTH, WIDTH), src, recorder.core.site()
        )
        if piece.stop > 0:
            _append(recorder, ureg, piece)
    recorder.emit(_mark(name, lanes, STORE), rows)
    return after


@cache
def _packing(bits: Lanes) -> PackBits:
    return PackBits("StoreUnAlign", bits, None)


def _after_squeezed(recorder: Recorder, pointer: ubuf, post: PostLiteral | None) -> tuple[ubuf, int]:
    registers = recorder.core.registers
    recorder.repeatable = False
    size, recorder.just_squeezed = recorder.just_squeezed, 0
    return (
        pointer if post is PostLiteral.POST_MODE_NORMAL else pointer.moved(registers.squeezed - size)
    ), size


def _append(recorder: Recorder, ureg: UnalignReg, piece: _Piece) -> None:
    carried, address = _carried(recorder, "StoreUnAlign", ureg), piece.pointer.address
    if carried.loaded_at:
        recorder.core.report(
            "suspicious",
            f"StoreUnAlign uses an unaligned register that holds a block from a load ({show(carried.loaded_at)})\n"
            "the store may write those bytes in front of its own: give loads and stores a register each",
            other=carried.loaded_at,
        )
        carried.block = carried.loaded_at = None
    if carried.waiting and carried.end != address:
        _lose_waiting(recorder, carried, f"the next StoreUnAlign ({show(piece.site)}) goes elsewhere")
    boundary = (address + piece.stop) // BLOCK * BLOCK - address
    if boundary > 0:
        carried.waiting.append(piece._replace(stop=boundary))
        _write_waiting(recorder, ureg, carried)
    if boundary < piece.stop:
        carried.waiting.append(piece._replace(start=max(boundary, 0)))


def _write_waiting(recorder: Recorder, ureg: UnalignReg, carried: _Carried) -> None:
    for row, pointer, start, stop, source, site in carried.waiting:
        where = place(recorder, _STORE, pointer, source, ureg, bounds=(start, stop))
        recorder.core.call(site, recorder.emit, _STORE, (row, byte_range(recorder, start, stop)), (), where)
    carried.waiting = []


def _lose_waiting(recorder: Recorder, carried: _Carried, why: str) -> None:
    if carried.waiting:
        first, last = carried.waiting[0], carried.waiting[-1]
        start, buffer = first.pointer.address + first.start, first.pointer.buffer
        recorder.core.report(
            "leftover",
            f"StoreUnAlign never writes bytes {start - buffer.address} to {carried.end - buffer.address - 1} of "
            f"{buffer.label}: they still wait in the unaligned register when {why}\n"
            "call StoreUnAlignPost, with the advanced pointer, after the last StoreUnAlign",
            site=last.site,
        )
        carried.waiting = []


def report_unfinished(recorder: Recorder) -> None:
    for carried in recorder.unaligned.values():
        _lose_waiting(recorder, carried, "the vector function ends")


def StoreUnAlignPost(*arguments: Any) -> Any:
    """Write what still waits in `ureg`: `(p, ureg, stride)`, which returns p + stride, `(p, ureg, addrReg)`,
    or `(p, ureg)` after Squeeze."""
    name = "StoreUnAlignPost"
    recorder, form = recording(name), form_of(arguments)
    if len(form.rest) not in (2, 3):
        raise TypeError("Reg.StoreUnAlignPost takes a pointer, an UnalignRegForStore and a stride")
    pointer, ureg, *rest = form.rest
    pointer, carried, after = pointer_in(name, pointer), _carried(recorder, name, ureg), None
    if rest and type(rest[0]) is not AddrReg:
        after = pointer + fitted(rest[0], 32, "StoreUnAlignPost's stride", signed=True)
        if form.post is PostLiteral.POST_MODE_NORMAL:
            pointer, after = after, pointer
        if carried.waiting and carried.end != pointer.address:
            at = pointer.address - pointer.buffer.address
            _lose_waiting(
                recorder, carried, f"{name} is given byte {at} of {pointer.buffer.label}, not their end"
            )
    _write_waiting(recorder, ureg, carried)
    recorder.emit(_mark(name, None, STORE), ())
    return after


def Store(dstAddr: ubuf, srcReg: RegTensor, count: int | None = None) -> None:
    """StoreUnAlign and StoreUnAlignPost in one call, of `count` lanes or all."""
    ureg, lanes = UnalignReg(), lanes_in("Store", srcReg)
    StoreUnAlignPost(StoreUnAlign(dstAddr, srcReg, ureg, lanes.count if count is None else count), ureg, 0)


def DataCopyUnAlign(*arguments: Any) -> Any:
    """The older name of LoadUnAlign, and with the pointer first of StoreUnAlign."""
    rest = form_of(arguments).rest
    return (StoreUnAlign if rest and type(rest[0]) is ubuf else LoadUnAlign)(*arguments)
