"""The one loop behind every lane-by-lane instruction: it owns the overloads, masks, strides and overlap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from npusim.ascendc.decode import overlap
from npusim.ascendc.decode.arguments import element, require
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.decode.lanes import Extent, Lanes, check_addresses, operand, select_lanes
from npusim.ascendc.types.structs import BinaryRepeatParams, DuplicateStrides, UnaryRepeatParams
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.machine.context import CORE, current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.undefined import Flow, lanewise
from npusim.machine.ordering.pipes import V
from npusim.machine.registers import FULL_MASK
from npusim.numerics.arithmetic import value_function
from npusim.numerics.dtypes import F16, F32, F64, is_float

Function = Callable[..., Any]
Binary = BinaryRepeatParams | tuple[int, ...] | None
Unary = UnaryRepeatParams | tuple[int, ...] | None

_PARAMS = (DuplicateStrides, UnaryRepeatParams, BinaryRepeatParams)
HARMLESS, CHAINED = overlap.Sharing.HARMLESS, overlap.Sharing.CHAINED
_CHAINING_DTYPES = (F16, F32, np.dtype(np.int32))


@dataclass(frozen=True, eq=False)
class Lanewise:
    """An instruction whose every lane depends on the same lane of its sources."""

    name: str
    #: Its value function's name, where that differs: Adds is Add with a scalar.
    operation: str = ""
    #: It also reads dst, as its last source.
    reads_dst: bool = False
    #: It takes float16 sources into a float32 dst.
    widens: bool = False
    #: A repeat may read through src1 what an earlier one wrote, when a repeat stride is 0.
    chains: bool = False
    flow: Flow = lanewise
    moves: bool = False

    def functions(
        self, core: Core, dst: np.dtype, sources: list[np.dtype], count_form: bool
    ) -> tuple[Function, Function | None]:
        """Check the element types. Returns the value function, and its twin without rounding if it rounds."""
        source = sources[0] if sources else dst
        if source.kind == "c":  # Abs takes it into a real type
            require(core, self.name, source, count_form)
        widening = self.widens and (source, dst) == (F16, F32)
        if any(dtype != source for dtype in sources) or (source != dst and not widening):
            message = f"{self.name} into {dst} from {' and '.join(map(str, sources))}: the types must agree"
            core.fail("unsupported", f"{message}\nconvert with Cast")
        require(core, self.name, dst, count_form)
        operation = self.operation or self.name
        exact = value_function(operation, F64, core.rules) if is_float(dst) else None
        return value_function(operation, dst, core.rules, source if widening else None), exact


def issue(
    op: Lanewise,
    dst: LocalTensor,
    sources: tuple[LocalTensor, ...],
    scalars: tuple[Any, ...],
    count: Extent,
    repeatTime: int | None,
    repeatParams: Any,
    mask: Extent,
    isSetMask: bool,
) -> Instruction | None:
    """Run one call in any of its forms, and return what ran. `count` is the mask when `repeatTime` is given."""
    core = CORE.get() or current_core()
    instruction: Any
    key: Any
    # A count form under a full mask leaves the mask register as it is, so its arguments alone decide it.
    if (
        type(count) is int
        and repeatTime is mask is repeatParams is None
        and isSetMask is True
        and core.registers.mask is FULL_MASK
    ):
        try:
            key = (op, count, dst.key, sources[0].key, sources[-1].key) if sources else (op, count, dst.key)
        except AttributeError:
            key = ()  # no tensor: `_prepare` says so
        instruction = core.cache.calls.get(key) or _counted(core, key, op, (dst, *sources), count)
    else:
        form = _prepare(core, op, (dst, *sources), count, repeatTime, repeatParams, mask, isSetMask)
        instruction = form and decoded(core, _bind, form, dst, *sources)
    if instruction is not None:
        if scalars:
            scalars = (element(scalars[0], (sources[0] if sources else dst).key[1]),)
        core.execute(instruction, scalars)
    return instruction


@dataclass(frozen=True, eq=False)
class _Form:
    """All of a call but where its tensors lie."""

    op: Lanewise
    compute: Function
    exact: Function | None
    cost: Cost
    lanes: Lanes
    #: For each tensor: its role, what a finding calls it, and its strides, if the call has any.
    operands: tuple[tuple[str, str, tuple[int, ...]], ...]


def _counted(core: Core, key: Any, op: Lanewise, tensors: tuple[Any, ...], count: int) -> Instruction | None:
    """A count form at new addresses, as in a loop over rows."""
    types = key and (op, count, *[type(tensor) is LocalTensor and tensor.key[1] for tensor in tensors])
    form = core.cache.calls.get(types)
    if form is None:
        form = core.cache.add(types, _prepare, core, op, tensors, count, None, None, None, True)
    return None if form is None else core.cache.add(key, _bind, core, form, *tensors)


def _prepare(
    core: Core,
    op: Lanewise,
    tensors: tuple[LocalTensor, ...],
    count: Extent,
    repeatTime: int | None,
    repeatParams: Any,
    mask: Extent,
    isSetMask: bool,
) -> _Form | None:
    """Check a call's arguments, and set the mask register as it does. None means no work."""
    dtypes = [local(tensor, f"an operand of {op.name}").dtype for tensor in tensors]
    if repeatTime is None and (mask is not None or repeatParams is not None):
        raise TypeError(f"{op.name} with a mask or repeatParams also needs repeatTime")
    strides = None if repeatTime is None else _PARAMS[len(tensors) - 1].of(repeatParams).values
    widest = max(dtypes, key=attrgetter("itemsize"))
    lanes = select_lanes(
        core, op.name, widest.itemsize, count if mask is None else mask, repeatTime, isSetMask
    )
    if lanes is None:
        check_addresses(core, op.name, *tensors)
        return None
    key = (op, lanes, strides, widest, *dtypes)
    return core.cache.calls.get(key) or core.cache.add(key, _form, core, *key)


def _form(
    core: Core,
    op: Lanewise,
    lanes: Lanes,
    strides: tuple[int, ...] | None,
    widest: np.dtype,
    *dtypes: np.dtype,
) -> _Form:
    compute, exact = op.functions(core, dtypes[0], list(dtypes[1:]), strides is None)
    roles = ("dst", "src") if len(dtypes) == 2 else ("dst", "src0", "src1")[: len(dtypes)]
    operands = [
        (role, f"{op.name}'s {role}", (strides or ())[i :: len(roles)]) for i, role in enumerate(roles)
    ]
    return _Form(op, compute, exact, Cost(op.name, widest, lanes.repeats), lanes, tuple(operands))


def _bind(core: Core, form: _Form, *tensors: LocalTensor) -> Instruction:
    """Give a form its addresses, and check their alignment, bounds and overlap."""
    op, lanes, (_, what, dst_strides) = form.op, form.lanes, form.operands[0]
    out, reads, sharing = operand(core, what, tensors[0], lanes, *dst_strides), [], HARMLESS
    for (_, what, strides), tensor in zip(form.operands[1:], tensors[1:], strict=True):
        in_place = tensor.key == tensors[0].key and not strides
        reads.append(out if in_place else operand(core, what, tensor, lanes, *strides))
    if dst_strides and out.strides[0] == 0 and lanes.positions()[1].max() >= BLOCK // out.dtype.itemsize:
        core.report("overlap", f"{op.name} with a dst block stride of 0 writes its blocks over each other")
    if op.reads_dst:
        reads.append(out)
    for i, source in enumerate(reads, 1):
        if source is not out or dst_strides:
            role = form.operands[i][0] if i < len(tensors) else "its own earlier contents"
            may_chain = role == "src1" and _may_chain(op, out, source)
            sharing = max(sharing, overlap.judge(core, op.name, out, source, role, lanes, may_chain))
    parts = []
    if sharing is CHAINED:
        repeat = lanes.positions()[0]
        for r in range(lanes.repeats):
            parts.append(
                _build(form, [read.subset(repeat == r) for read in reads], out.subset(repeat == r), True, [])
            )
    return _build(form, reads, out, sharing is not HARMLESS, parts)


def _build(
    form: _Form, reads: list[UbOperand], out: UbOperand, staged: bool, parts: list[Instruction]
) -> Instruction:
    op = form.op
    return Instruction(
        op.name, V, reads, [out], form.compute, form.cost,
        flow=op.flow, exact=form.exact, moves=op.moves, staged=staged, parts=parts,
    )  # fmt: skip


def _may_chain(op: Lanewise, out: UbOperand, src1: UbOperand) -> bool:
    return op.chains and out.dtype in _CHAINING_DTYPES and 0 in (out.strides[1], src1.strides[1])
