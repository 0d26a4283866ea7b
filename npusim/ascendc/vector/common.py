"""What the instructions that are not lane by lane share: operands, type checks and the rule on overlap."""

from __future__ import annotations

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, require
from npusim.ascendc.decode.lanes import Lanes
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.findings.sites import show
from npusim.machine.core import Core
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.ranges import RangeMap, Span, runs
from npusim.machine.ordering.channels import Flag
from npusim.machine.ordering.pipes import MTE3, S, V, event_name
from npusim.numerics.dtypes import is_float

#: The arguments of a flow: the sources' undefined bits, their values, and the destinations' undefined bits.
Arrays = list[np.ndarray]
Values = list[Any] | None


def either(value: Any, other: Any) -> Any:
    """An argument that the vendor's overloads give two names."""
    return value if other is None else other


def common_type(core: Core, name: str, count_form: bool, *tensors: LocalTensor) -> np.dtype:
    """The element type of `tensors`, which must agree and be one that the instruction takes."""
    dtypes = [local(tensor, f"an operand of {name}").dtype for tensor in tensors]
    if len(set(dtypes)) > 1:
        message = f"{name} on {' and '.join(map(str, dtypes))}: the types must agree"
        core.fail("unsupported", f"{message}\nconvert with Cast, or keep the bits with ReinterpretCast")
    require(core, name, dtypes[0], count_form)
    return dtypes[0]


def elements(
    core: Core, what: str, tensor: LocalTensor, which: int | np.ndarray, dtype: Any = None, align: int = BLOCK
) -> UbOperand:
    """The first `which` elements of `tensor`, or those at the offsets `which`, seen as `dtype`."""
    dtype = local(tensor, what).dtype if dtype is None else dtype
    count, offsets = (which, None) if isinstance(which, int) else (which.size, which.ravel())
    if offsets is not None and offsets[-1] == count - 1 and np.array_equal(offsets, np.arange(count)):
        offsets = None
    return UbOperand(core, what, tensor.buffer, tensor.address, dtype, count, offsets=offsets, align=align)


def tensor_at(core: Core, what: str, address: Any, dtype: np.dtype) -> LocalTensor:
    """The tensor at a UB address, as GetPhyAddr gives it."""
    address = as_int(address, f"the address of {what}")
    buffer = core.ub.buffer_at(address)
    if buffer is None:
        core.fail("out-of-bounds", f"{what} is at UB address {address}, where no buffer lies")
    return LocalTensor.over(buffer, dtype, address, buffer.end - address)


def row_offsets(
    core: Core, what: str, shape: tuple[int, int], size: int, strides: tuple[int, int]
) -> np.ndarray:
    """The element offsets of (repeats, elements in each), where a repeat may be longer than 8 blocks."""
    if shape[0] * shape[1] * size > 8 * core.ub.size:
        message = f"{what} has {shape[0]} repeats of {shape[1]} elements, far more than UB ({core.ub.size} B)"
        core.fail("out-of-bounds", message)
    per_block = BLOCK // size
    block, within = np.divmod(np.arange(shape[1]), per_block)
    return (np.arange(shape[0])[:, None] * strides[1] + block * strides[0]) * per_block + within


def spread(values: np.ndarray, lanes: Lanes, fill: Any) -> np.ndarray:
    """The active lanes' `values` as (repeats, lanes of a repeat), with `fill` in the other lanes."""
    shape = (lanes.repeats, lanes.per_repeat)
    if values.size == lanes.repeats * lanes.per_repeat:
        return values.reshape(shape)
    grid = np.full(shape, fill, values.dtype)
    if lanes.bits is None:
        grid.reshape(-1)[: values.size] = values
    else:
        grid[lanes.positions()] = values
    return grid


def ranks(values: np.ndarray, descending: bool = False) -> np.ndarray:
    """Integers that are ordered as `values`, or the other way round. -0 is below +0, and NaN is on top."""
    if not is_float(values.dtype):
        keys = (values ^ np.uint64(1 << 63) if values.dtype == np.uint64 else values).astype(np.int64)
        return ~keys if descending else keys
    bits = values.view(f"i{values.itemsize}").astype(np.int64)
    keys = np.where(bits < 0, bits ^ ((1 << 8 * values.itemsize - 1) - 1), bits)
    return np.where(np.isnan(values), np.iinfo(np.int64).max, ~keys if descending else keys)


def apart(first: UbOperand, second: UbOperand) -> bool:
    """Whether one operand ends before the other starts."""
    return first.span[-1] <= second.span[0] or second.span[-1] <= first.span[0]


def any_in_rows(grid: np.ndarray) -> np.ndarray:
    """Whether each row has an element that is not 0."""
    return np.asarray(grid.any(axis=1))


def check_order(
    core: Core, name: str, out: UbOperand, written_in: Any, source: UbOperand, read_in: Any
) -> bool:
    """Whether no repeat reads what an earlier one wrote, which is a finding. Each operand comes with its repeats."""
    if apart(out, source):
        return True
    base = min(out.span[0], source.span[0])
    first_write = np.full(max(out.span[-1], source.span[-1]) - base, np.iinfo(np.int64).max)
    written, read = out.addresses() - base, source.addresses() - base
    for byte in range(out.dtype.itemsize):
        np.minimum.at(first_write, written + byte, written_in)
    earliest = np.minimum.reduce([first_write[read + byte] for byte in range(source.dtype.itemsize)])
    if (late := np.flatnonzero(earliest < read_in)).size:
        address = int(source.addresses()[late[0]])
        place = source.describe(address, address + source.dtype.itemsize)
        core.report(
            "overlap",
            f"{name} overwrites {place} before it reads them\nuse another buffer for what it writes",
        )
    return not late.size


def check_apart(core: Core, name: str, out: UbOperand, source: UbOperand) -> None:
    """For an instruction that does not work in place at all."""
    check_order(core, name, out, 0, source, 1)


def note_in_place(core: Core, name: str, role: str, out: UbOperand, source: Span) -> None:
    """For a source that the manual keeps out of dst although it is read first."""
    if out.span[-1] <= source[0] or source[-1] <= out.span[0]:
        return
    written: RangeMap[bool] = RangeMap()
    for start, end in runs(out.span):
        written.assign(start, end, True)
    if any(written.within(source)):
        core.report(
            "portability",
            f"{name}'s {role} lies within its dst, which the manual forbids\nuse another buffer for dst",
        )


def require_normal_mode(core: Core, name: str) -> None:
    """For a call that is made of masked instructions, and does not set the mask mode itself."""
    if core.registers.mask.counter:
        core.fail(
            "unsupported",
            f"this form of {name} does not work in counter mode on {core.soc.name}: "
            "it sets masks of its own, which the core would read as counts\ncall SetMaskNorm first",
        )


def inner_event(core: Core, name: str, source: int, target: int) -> None:
    """A SetFlag and a WaitFlag inside call `name`, on the lowest id that the TPipe has free."""
    if core.flags:
        used = core.channel(source, target).used
        flag = Flag(source, target, (~used & (used + 1)).bit_length() - 1)
        if raised := core.flags.get(flag):
            core.report(
                "suspicious",
                f"{name} sets and waits for flag {flag} itself, which is still up from {show(raised[-1][1])}\n"
                "the device can hang: wait for the flag before this call, or take its id with AllocEventID",
                other=raised[-1][1],
            )
    if source != S or not core.auto_sync:  # else the compiler orders the scalar pipe where it matters
        core.order(source, target, f"{event_name(source, target)} (inside {name})")


def wait_for_vector(core: Core, name: str) -> None:
    """The events inside a call that hands its result to the scalar pipe. Without registers, that pipe stores it."""
    inner_event(core, name, V, S)
    if not core.soc.register_based and (core.flags or not core.auto_sync):
        inner_event(core, name, S, V)
        inner_event(core, name, S, MTE3)
