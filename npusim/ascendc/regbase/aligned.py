"""LoadAlign and StoreAlign in all their forms, and LocalMemBar."""

from enum import Enum
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from npusim.ascendc.decode.arguments import fitted
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.regbase.engine.accesses import KINDS, Access, Indexing, Load, Store
from npusim.ascendc.regbase.engine.lanes import BITS, BOOL, BYTES, WIDTH, Lanes, lanes_of
from npusim.ascendc.regbase.engine.operations import Barrier, PackBits, Reduction
from npusim.ascendc.regbase.enums import DataCopyMode, LoadDist, MaskDist, MemType, PostLiteral, StoreDist
from npusim.ascendc.regbase.masks import byte_range, unpack_bits
from npusim.ascendc.regbase.pointers import place, pointer_in, ubuf
from npusim.ascendc.regbase.recorder import Recorder, recording
from npusim.ascendc.regbase.registers import AddrReg, MaskReg, RegTensor, lanes_in, mask_in, unsupported
from npusim.machine.instruction import Cost
from npusim.machine.memory.local import BLOCK
from npusim.numerics.dtypes import UNSIGNED

#: `repeats` counts the registers that UB's ports move.
LOAD, STORE = Cost("load", repeats=1), Cost("store", repeats=1)

_BYTE = np.arange(WIDTH)


class Form(NamedTuple):
    """The template arguments that lead a call, and the arguments after them."""

    post: PostLiteral | None
    blocks: bool
    dist: Any
    rest: tuple[Any, ...]


def form_of(arguments: tuple[Any, ...], dist: Any = None) -> Form:
    post, blocks = None, False
    while arguments and isinstance(first := arguments[0], Enum):
        if type(first) is PostLiteral:
            post = first
        elif type(first) is DataCopyMode:
            blocks = True
        else:
            dist = first
        arguments = arguments[1:]
    return Form(post, blocks, dist, arguments)


def LoadAlign(*arguments: Any, dist: LoadDist | MaskDist | None = None) -> Any:
    """Load from a 32 B boundary. With POST_MODE_UPDATE it returns the advanced pointer.

    `(dst, p[, addrReg])`, `(postMode, dst, p, stride)`; dst may be a MaskReg.
    `([postMode,] dist, dst0, dst1, p[, stride or addrReg])` for the DINTLV modes.
    `(DATA_BLOCK_COPY, [postMode,] dst, p, dataBlockStride, [repeatStride,] mask)`.
    """
    recorder, form = recording("LoadAlign"), form_of(arguments, dist)
    count = 2 if len(form.rest) > 1 and type(form.rest[1]) is RegTensor else 1
    if len(form.rest) <= count:
        raise TypeError("Reg.LoadAlign takes a register and a pointer")
    targets, pointer, rest = (
        form.rest[:count],
        pointer_in("LoadAlign", form.rest[count]),
        form.rest[count + 1 :],
    )
    if form.blocks:
        return _blocks(recorder, Load, form.post, targets[0], pointer, rest)
    is_mask = type(targets[0]) is MaskReg
    at, after = _addressed(
        recorder, "LoadAlign", form.post, pointer, rest, 1 if is_mask else pointer.dtype.itemsize
    )
    if is_mask:
        access, bit_numbers = _mask_load(_dist_name("LoadAlign", form.dist, MaskDist))
        row = recorder.emit(access, (), (), place(recorder, access, at, *targets))
        unpack_bits(recorder, "LoadAlign", targets[0], row, bit_numbers, None)
    else:
        access = _load(_dist_name("LoadAlign", form.dist, LoadDist), lanes_in("LoadAlign", *targets), count)
        recorder.emit(access, (), targets, place(recorder, access, at, *targets))
    return after


def StoreAlign(*arguments: Any, dist: StoreDist | MaskDist | None = None) -> Any:
    """Store the active lanes at a 32 B boundary. With POST_MODE_UPDATE it returns the advanced pointer.

    `(p, src, [addrReg,] mask)`, `(postMode, p, src, stride, mask)`; a MaskReg as src takes no mask.
    `(dist, p, src0, src1, [addrReg,] mask)` for the INTLV modes.
    `(DATA_BLOCK_COPY, [postMode,] p, src, dataBlockStride, [repeatStride,] mask)`.
    """
    name = "StoreAlign"
    recorder, form = recording(name), form_of(arguments, dist)
    if len(form.rest) < 2:
        raise TypeError("Reg.StoreAlign takes a pointer, a register and a mask")
    count = 2 if len(form.rest) > 2 and type(form.rest[2]) is RegTensor else 1
    pointer, sources, rest = pointer_in(name, form.rest[0]), form.rest[1 : count + 1], form.rest[count + 1 :]
    if form.blocks:
        return _blocks(recorder, Store, form.post, sources[0], pointer, rest)
    if type(sources[0]) is MaskReg:
        at, after = _addressed(recorder, name, form.post, pointer, rest, 1)
        packing, access = _mask_store(_dist_name(name, form.dist, MaskDist))
        row = recorder.emit(packing, (*recorder.rows(name, *sources), byte_range(recorder)))
        recorder.emit(access, (row,), (), place(recorder, access, at, *sources))
        return after
    lanes, mask = lanes_in(name, *sources), mask_in(name, rest[-1] if rest else None)
    at, after = _addressed(recorder, name, form.post, pointer, rest[:-1], pointer.dtype.itemsize)
    access, width = _store(_dist_name(name, form.dist, StoreDist), lanes, count, pointer.dtype.itemsize)
    rows, bounds = recorder.rows(name, *sources), None
    if access.masked:
        rows += recorder.rows(name, mask)
        if (end := recorder.mask_ends.get(rows[-1])) is not None:
            bounds = 0, (end + -end % width) * access.extent // WIDTH
    recorder.emit(access, rows, (), place(recorder, access, at, *sources, bounds=bounds))
    return after


def DataCopy(*arguments: Any, dist: LoadDist | StoreDist | MaskDist | None = None) -> Any:
    """The older name of LoadAlign, and with the pointer first of StoreAlign."""
    rest = form_of(arguments).rest
    copy: Any = StoreAlign if rest and type(rest[0]) is ubuf else LoadAlign
    return copy(*arguments, dist=dist)


def _addressed(
    recorder: Recorder, name: str, post: PostLiteral | None, pointer: ubuf, rest: tuple[Any, ...], unit: int
) -> tuple[ubuf, ubuf | None]:
    """Where the access goes, and the pointer afterwards. A stride counts `unit` bytes."""
    if post is None and not rest:
        return pointer, None
    if len(rest) == 1 and post is None and type(rest[0]) is AddrReg:
        return pointer.moved(rest[0].bytes(recorder, name)), None
    if len(rest) != 1 or post is None:
        raise TypeError(f"Reg.{name} takes an AddrReg, or a stride with a leading PostLiteral, or neither")
    moved = pointer.moved(int(fitted(rest[0], 32, f"{name}'s stride", signed=True)) * unit)
    return (pointer, moved) if post is PostLiteral.POST_MODE_UPDATE else (moved, pointer)


def _dist_name(name: str, dist: Any, kind: type[Enum]) -> str:
    if dist is None:
        return "NORM"
    if type(dist) is not kind:
        raise TypeError(f"here Reg.{name}'s dist is a {kind.__name__}, not {dist!r}")
    return dist._name_[5:]


def _width_and_family(dist: str) -> tuple[int, str]:
    family, _, bits = dist.rpartition("_B")
    return (int(bits) // 8, family) if family else (1, dist)


def _offsets(family: str, width: int) -> np.ndarray | None:
    """For each byte of the registers, its place in UB; -1 for none. `width` is that of an element in UB."""
    lane, within = np.divmod(_BYTE, width)
    picks = {
        "NORM": lane,
        "BLK": lane % BLOCK,
        "BRC": lane * 0,
        "FIRST_ELEMENT": np.where(lane, -1, 0),
        "US": lane // 2,
        "DS": lane * 2,
        "E2B": lane * width // BLOCK,
        "UNPACK": np.where(lane % 2, -1, lane // 2),
        "UNPACK4": np.where(lane % 4, -1, lane // 4),
        "DINTLV": np.stack([lane * 2, lane * 2 + 1]),
    }.get(family)
    return None if picks is None else np.where(picks < 0, -1, picks * width + within).reshape(-1)


def _checked(name: str, dist: str, offsets: np.ndarray | None, rows: int) -> np.ndarray:
    if offsets is None:
        not_modelled(f"Reg.{name} with DIST_{dist}")
    if offsets.size != rows * WIDTH:
        unsupported(f"Reg.{name} with DIST_{dist} takes {'one register' if rows > 1 else 'two registers'}")
    return offsets


@cache
def _load(dist: str, lanes: Lanes, count: int) -> Load:
    width, family = (lanes.pitch, "DINTLV") if lanes.rows == 2 else _width_and_family(dist)
    offsets = _checked("LoadAlign", dist, _offsets(family, width), count * lanes.rows)
    extent = int(offsets.max()) + 1
    cost = LOAD._replace(repeats=-(-extent // WIDTH))
    return Load("LoadAlign", [lanes] * count, offsets, min(extent, BLOCK), cost)


@cache
def _store(dist: str, lanes: Lanes, count: int, element: int) -> tuple[Store, int]:
    """The store, and the width at which it reads its mask."""
    width, family = _width_and_family(dist)
    if dist == "NORM" or lanes.rows == 2:
        width, family = (
            lanes.pitch if lanes.dtype.itemsize == 8 or lanes.rows == 2 else min(element, 4),
            "NORM",
        )
    as_load = {"PACK": ("UNPACK", width // 2), "PACK4": ("UNPACK4", 1), "INTLV": ("DINTLV", width)}
    layout = ("DINTLV", width) if lanes.rows == 2 else as_load.get(family, (family, width))
    offsets = _checked("StoreAlign", dist, _offsets(*layout), count * lanes.rows)
    governors = None if family in ("FIRST_ELEMENT", "INTLV") else np.tile(_BYTE // width * width, lanes.rows)
    alignment, cost = min(int(offsets.max()) + 1, BLOCK), STORE._replace(repeats=count * lanes.rows)
    return Store("StoreAlign", [lanes] * count, offsets, alignment, cost, governors=governors), width


@cache
def _mask_load(dist: str) -> tuple[Load, np.ndarray]:
    bit_numbers = {"NORM": _BYTE, "US": _BYTE // 2, "DS": _BYTE * 2}[dist]
    return Load("LoadAlign", [BYTES], bit_numbers // 8, 16 if dist == "US" else BLOCK, LOAD), bit_numbers


@cache
def _mask_store(dist: str) -> tuple[PackBits, Store]:
    if dist == "DS":
        unsupported("a MaskReg is stored with DIST_NORM or DIST_PACK")
    bits = BITS if dist == "NORM" else Lanes(BOOL, WIDTH // 2, 2)
    size = bits.count // 8
    store = Store("StoreAlign", [BYTES._replace(count=size)], np.where(_BYTE < size, _BYTE, -1), size, STORE)
    return PackBits("StoreAlign", bits, None), store


def _blocks(
    recorder: Recorder,
    kind: type[Access],
    post: PostLiteral | None,
    register: Any,
    pointer: ubuf,
    rest: tuple[Any, ...],
) -> ubuf | None:
    """DATA_BLOCK_COPY: eight blocks, `dataBlockStride` blocks apart."""
    name = f"{kind.__name__}Align"
    if len(rest) != (2 if post is None else 3):
        raise TypeError(
            f"Reg.{name} by blocks takes dataBlockStride, with a PostLiteral repeatStride too, and a mask"
        )
    stride, *steps = (int(fitted(value, 16, f"{name}'s stride in blocks")) for value in rest[:-1])
    at, after = _addressed(recorder, name, post, pointer, tuple(steps), BLOCK)
    lanes, mask = lanes_in(name, register), recorder.rows(name, mask_in(name, rest[-1]))
    if lanes.rows == 2:
        unsupported(f"Reg.{name} by blocks takes a single register")
    access = _block_access(name, lanes, stride)
    indices = recorder.filled(lanes_of(UNSIGNED[4]), np.arange(64, dtype=np.uint32) * stride)
    controls = (*indices, recorder.emit(_any_in_block(lanes), (*mask, byte_range(recorder))))
    where = place(recorder, access, at, register, bounds=(0, (7 * stride + 1) * BLOCK))
    if kind is Load:
        recorder.emit(access, controls, [register], where)
    else:
        recorder.emit(access, recorder.rows(name, register) + controls, (), where)
    return after


@cache
def _any_in_block(lanes: Lanes) -> Reduction:
    """A mask whose bit i says whether block i has an active lane."""
    return Reduction(
        "DATA_BLOCK_COPY", lanes.mask, BITS, WIDTH // BLOCK, 1, lambda bits, _: bits.any(axis=1), None
    )


@cache
def _block_access(name: str, lanes: Lanes, stride: int) -> Access:
    kind = Load if name == "LoadAlign" else Store
    cost = LOAD._replace(repeats=2) if kind is Load else Cost("strided_store", repeats=stride)
    indexing = Indexing(lanes_of(UNSIGNED[4])._replace(count=WIDTH // BLOCK), _BYTE // BLOCK, BLOCK)
    return kind(name, [lanes], _BYTE % BLOCK, BLOCK, cost, governors=_BYTE // BLOCK, indexing=indexing)


def LocalMemBar(src: MemType, dst: MemType) -> None:
    """Later accesses to UB of the kind `dst` wait for the earlier ones of the kind `src`."""
    recording("LocalMemBar").emit(_barrier(MemType(src).name, MemType(dst).name), ())


@cache
def _barrier(src: str, dst: str) -> Barrier:
    if src.endswith("ALL") != dst.endswith("ALL") or any(
        word in src and word in dst for word in ("LOAD", "SCALAR")
    ):
        unsupported(f"LocalMemBar has no form from {src} to {dst}")
    earlier, later = (
        tuple(kind for kind in KINDS if kind.startswith(side.removesuffix("ALL"))) for side in (src, dst)
    )
    return Barrier(earlier, later)
