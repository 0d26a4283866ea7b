"""DataCopy and DataCopyPad: bursts between GM and UB, with gaps, padding and filler."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npusim.ascendc.decode.arguments import as_int, no_work, require, within
from npusim.ascendc.movement.scalars import bytes_of_scalar, note_past_count
from npusim.ascendc.movement.transfers import (
    NO_PADDING,
    Bursts,
    Padding,
    decode_load,
    decode_store,
    decode_within_ub,
)
from npusim.ascendc.types.enums import PaddingMode
from npusim.ascendc.types.structs import (
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
)
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, bytes_of, local
from npusim.findings.sites import show, user_site
from npusim.machine.context import CORE, current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Instruction
from npusim.machine.memory.gm import GmOperand
from npusim.machine.memory.local import BLOCK
from npusim.machine.memory.operand import Origin
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.polling import LOOK_SIZE, before_load
from npusim.numerics.dtypes import U8

Tensor = LocalTensor | GlobalTensor

_MOST_BURSTS = 4095
_LONGEST_BURST = 2**21 - 1


class _Copy(NamedTuple):
    """A decoded copy. `instruction` is None when there is nothing to move."""

    instruction: Instruction | None
    gm: GmOperand | None = None
    takes_pad_value: bool = False
    #: It is a load so short that it may be a look at another core's flag.
    may_poll: bool = False


def DataCopy(
    dst: Tensor,
    src: Tensor,
    count: Any = None,
    *,
    repeatParams: DataCopyParams | tuple[int, ...] | None = None,
) -> None:
    """Copy whole 32 B blocks: GM to UB, UB to GM or UB to UB.

    Given a count of elements, it drops a remainder under 32 B. Given DataCopyParams, lengths and gaps are in blocks.
    """
    if repeatParams is not None:
        count = repeatParams
    extent = DataCopyParams.of(count).values if isinstance(count, (DataCopyParams, tuple, list)) else count
    _copy(current_core(), _decode_blocks, dst, src, extent, None)


def DataCopyPad(
    dst: Tensor,
    src: Tensor,
    dataCopyParams: DataCopyExtParams | DataCopyParams | tuple[int, ...],
    padParams: DataCopyPadExtParams | tuple[Any, ...] | None = None,
    *,
    mode: PaddingMode = PaddingMode.Normal,
) -> None:
    """Copy bursts of any length in bytes between GM and UB. In UB each burst starts on a new 32 B block.

    A load also takes `padParams`, and writes padding and filler up to the end of each burst's last block.
    A store writes exactly `blockLen` bytes a burst.
    """
    core, params, padding = CORE.get() or current_core(), dataCopyParams, None
    if not isinstance(params, (DataCopyExtParams, DataCopyParams)):
        short = isinstance(params, tuple | list) and len(params) < 5
        old_family = short and type(padParams) is not DataCopyPadExtParams
        params = (DataCopyParams if old_family else DataCopyExtParams).of(params)
    if padParams is not None:
        if not isinstance(padParams, DataCopyPadExtParams):
            padParams = (
                DataCopyPadParams if isinstance(params, DataCopyParams) else DataCopyPadExtParams
            ).of(padParams)
        padding = padParams.values
        if padding[0]:
            _set_pad_register(core, padParams, dst.dtype)
    _copy(core, _decode_bytes, dst, src, params.values, (padding, mode))


def SetPadValue(paddingValue: Any, dtype: Any = None) -> None:
    """Set what DataCopyPad pads with when `isPad` is false. A plain number takes the type of the copy."""
    if dtype is not None:  # the type may come first, as a template argument would
        paddingValue, dtype = (
            (dtype, paddingValue) if isinstance(paddingValue, type | np.dtype) else (paddingValue, dtype)
        )
    dtype = getattr(Unknown.peek(paddingValue), "dtype", None) if dtype is None else np.dtype(dtype)
    current_core().registers.pad = (paddingValue, dtype)


def _set_pad_register(core: Core, padding: DataCopyPadExtParams, dtype: np.dtype) -> None:
    value = padding.paddingValue
    if isinstance(padding, DataCopyPadParams):
        if value:
            message = f"DataCopyPadParams passes paddingValue {value} as raw bits, and the vendor's debug build aborts"
            core.report("portability", f"{message}\nDataCopyPadExtParams takes a value of the element type")
        core.registers.pad = (np.uint64(int(value) % 2**64), np.dtype(np.uint64))
        return
    if dtype.itemsize == 8 and value:
        core.report("out-of-range", f"paddingValue must be 0 for {dtype}, not {value}")
    core.registers.pad = (value, dtype)


def _pad_bytes(core: Core, dtype: np.dtype) -> Any:
    """The pad register, as the bytes of one element."""
    if core.registers.pad is None:
        origin = Origin("the pad register, which neither SetPadValue nor isPad has set", core.site())
        return Unknown(np.full(dtype.itemsize, core.options.poison, U8), origin)
    value, set_as = core.registers.pad
    return Unknown.apply(np.resize, bytes_of_scalar(value, set_as or dtype), dtype.itemsize)


def _copy(core: Core, decoder: Any, dst: Any, src: Any, extent: Any, padding: Any) -> None:
    gm: Any
    key: tuple[Any, ...]
    if isinstance(src, GlobalTensor):
        gm, key = src, (decoder, dst, src.allocation, src.dtype, extent, padding)
    elif isinstance(dst, GlobalTensor):
        gm, key = dst, (decoder, dst.allocation, src, dst.dtype, extent, (padding, core.registers.atomic))
    else:
        gm, key = src, (decoder, dst, src, None, extent, padding)
    copy = core.decoded.get(key) or core.decode(key, decoder, dst, src, extent, padding)
    instruction, operand, takes_pad_value, may_poll = copy
    if instruction is None:
        return
    if operand is not None:
        address = gm.address
        operand.seek(address)
        if gm.limit is not None and address + operand.reach > gm.limit:
            note_past_count(core, instruction.name, gm, operand)
        if decoder is _decode_blocks and address % gm.dtype.itemsize:
            message = (
                f"DataCopy starts at byte {address} of {gm.allocation.label}, within an element of {gm.dtype}"
            )
            core.report("misaligned", f"{message}\nDataCopyPad takes any GM address")
        if core.cached_stores:
            _check_cached_stores(core, instruction.name, operand)
        if may_poll:
            before_load(core, operand, dst.address + (padding[0][1] * dst.dtype.itemsize if padding else 0))
    scalars = (_pad_bytes(core, dst.dtype),) if takes_pad_value else ()
    core.execute_at(user_site(core.waivers, 3), instruction, scalars)


def _check_cached_stores(core: Core, name: str, operand: GmOperand) -> None:
    stores = core.cached_stores.get(operand.holder)
    for start, end, (_, _, site) in stores.within(operand.span) if stores else ():
        core.report(
            "race",
            f"{name} {'writes' if operand.writing else 'reads'} {operand.describe(start, end)}, but a SetValue to them "
            f"({show(site)}) is still in the data cache\ncall DataCacheCleanAndInvalid between the two",
            other=site,
        )
        return


def _element_type(core: Core, name: str, dst: Any, src: Any) -> np.dtype:
    for what, tensor in (("dst", dst), ("src", src)):
        if not isinstance(tensor, LocalTensor | GlobalTensor):
            raise TypeError(f"{name}'s {what} must be a LocalTensor or a GlobalTensor, not {tensor!r}")
    if isinstance(dst, GlobalTensor) and isinstance(src, GlobalTensor):
        core.fail("unsupported", f"{name} cannot copy from GM to GM\ngo through a buffer in UB")
    if dst.dtype != src.dtype:
        message = f"{name} from {src.dtype} to {dst.dtype}: a copy does not convert"
        core.fail(
            "unsupported", f"{message}\nuse Cast, or retype one side with ReinterpretCast or SetGlobalBuffer"
        )
    require(core, name, U8 if dst.dtype == np.bool_ else dst.dtype)
    return dst.dtype


def _decode_blocks(core: Core, dst: Any, src: Any, extent: Any, _: None) -> _Copy:
    dtype = _element_type(core, "DataCopy", dst, src)
    if isinstance(extent, tuple):
        count, length, src_gap, dst_gap = extent[0], *(blocks * BLOCK for blocks in extent[1:])
    else:
        elements = as_int(extent, "DataCopy's count")
        if not within(core, elements, 0, 2**32 - 1, "DataCopy's count"):
            core.stop()
        size = bytes_of(elements, dtype)
        count, length, src_gap, dst_gap = 1, size - size % BLOCK, 0, 0
        if size != length:
            core.report(
                "truncated-copy",
                f"DataCopy of {elements} {dtype} element{'s' * (elements != 1)} ({size} B) moves only {length} B: "
                f"the last {size - length} B are dropped\nround the count up to {BLOCK} B, or use DataCopyPad",
            )
            if not length:
                core.tick()
                return _Copy(None)
    return _decode(core, "DataCopy", dst, src, Bursts(count, length, src_gap, dst_gap), NO_PADDING)


def _decode_bytes(core: Core, dst: Any, src: Any, fields: tuple[int, ...], options: Any) -> _Copy:
    dtype, soc = _element_type(core, "DataCopyPad", dst, src), core.soc
    (count, length, src_gap, dst_gap), (padding, mode) = fields[:4], options
    loading = isinstance(src, GlobalTensor)
    if not loading and not isinstance(dst, GlobalTensor):
        core.fail("unsupported", "DataCopyPad cannot copy from UB to UB\nuse DataCopy or Copy")
    if loading != (padding is not None):
        raise TypeError("DataCopyPad takes padParams when it loads from GM, and only then")
    if mode == PaddingMode.Compact and not soc.compact_padding:
        core.fail("unsupported", f"{soc.name} has no PaddingMode.Compact")
    within(core, length, 0, _LONGEST_BURST, "blockLen")
    if length % dtype.itemsize:
        message = f"blockLen = {length} B is no multiple of the {dtype.itemsize} B of {dtype}"
        core.report("out-of-range", f"{message}\nDataCopyPad's blockLen counts bytes")
    (gm_gap, gm_field), (ub_gap, ub_field) = ((src_gap, "srcStride"), (dst_gap, "dstStride"))[
        :: 1 if loading else -1
    ]
    wide = soc.signed_copy_gaps
    if (
        not (
            within(core, gm_gap, -length if wide and loading else 0, 2 ** (40 if wide else 32) - 1, gm_field)
            & within(core, ub_gap, 0, 2 ** (16 if wide else 32) - 1, ub_field)
        )
        and count > 1
    ):
        core.stop()
    is_pad, left, right = padding or (0, 0, 0)
    for side, elements in (("leftPadding", left), ("rightPadding", right)):
        within(
            core,
            elements,
            0,
            BLOCK // dtype.itemsize,
            side,
            f"it counts elements, and covers at most {BLOCK} B",
        )
    from_register = bool(left or right or (is_pad and soc.pad_value_fills_filler))
    layout = Padding(
        left * dtype.itemsize, right * dtype.itemsize, from_register, mode == PaddingMode.Compact
    )
    gaps = (gm_gap, ub_gap * BLOCK) if loading else (ub_gap * BLOCK, gm_gap)
    return _decode(core, "DataCopyPad", dst, src, Bursts(count, length, *gaps), layout)


def _decode(core: Core, name: str, dst: Any, src: Any, bursts: Bursts, padding: Padding) -> _Copy:
    within(core, bursts.count, 0, _MOST_BURSTS, "blockCount", "split the copy into several")
    if not bursts.count or not bursts.length:
        no_work(core, name, "a length of 0" if bursts.count else "blockCount 0", vector=False)
        return _Copy(None)
    if isinstance(src, GlobalTensor):
        may_poll = bursts.count == 1 and bursts.length <= LOOK_SIZE and src.allocation.role != "input"
        return _Copy(*decode_load(core, name, local(dst, "dst"), src, bursts, padding), may_poll)
    if isinstance(dst, GlobalTensor):
        return _Copy(*decode_store(core, name, dst, src, bursts, padding.compact))
    return _Copy(decode_within_ub(core, name, dst, src, bursts))
