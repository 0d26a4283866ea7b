"""The one loop behind every lane-by-lane instruction: it owns the overloads, masks, strides and overlap."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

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
    instruction = key = None
    # A count form under a full mask leaves the mask register as it is, so its arguments alone decide it.
    plain = type(count) is int and repeatTime is mask is repeatParams is None and isSetMask is True
    if plain and core.registers.mask is FULL_MASK:
        try:
            key = (op, count, dst.key, sources[0].key, sources[-1].key) if sources else (op, count, dst.key)
            instruction = core.cache.calls.get(key)
        except AttributeError:  # no tensor: `_prepare` says so
            pass
    if instruction is None:
        instruction = _prepare(core, key, op, dst, sources, count, repeatTime, repeatParams, mask, isSetMask)
        if instruction is None:
            return None
    if scalars:
        scalars = (element(scalars[0], (sources[0] if sources else dst).dtype),)
    core.execute(instruction, scalars)
    return instruction


def _prepare(
    core: Core,
    key: Hashable,
    op: Lanewise,
    dst: LocalTensor,
    sources: tuple[LocalTensor, ...],
    count: Extent,
    repeatTime: int | None,
    repeatParams: Any,
    mask: Extent,
    isSetMask: bool,
) -> Instruction | None:
    """Set the mask register as the call does, and find its instruction. None means no work."""
    itemsize = max(local(tensor, f"an operand of {op.name}").dtype.itemsize for tensor in (dst, *sources))
    if repeatTime is None and (mask is not None or repeatParams is not None):
        raise TypeError(f"{op.name} with a mask or repeatParams also needs repeatTime")
    strides = None if repeatTime is None else _PARAMS[len(sources)].of(repeatParams).values
    lanes = select_lanes(core, op.name, itemsize, count if mask is None else mask, repeatTime, isSetMask)
    if lanes is None:
        check_addresses(core, op.name, dst, *sources)
        return None
    if key and core.registers.mask is FULL_MASK:
        return core.cache.add(key, _bind, core, op, dst, sources, lanes, strides)
    return decoded(core, _bind, op, dst, sources, lanes, strides)


class _Form(NamedTuple):
    """What a call's element types decide, wherever its tensors lie."""

    compute: Function
    exact: Function | None
    widest: np.dtype
    #: What a finding calls each tensor.
    roles: tuple[str, ...]


def _form(core: Core, op: Lanewise, count_form: bool, *dtypes: np.dtype) -> _Form:
    compute, exact = op.functions(core, dtypes[0], list(dtypes[1:]), count_form)
    roles = ("dst", "src") if len(dtypes) == 2 else ("dst", "src0", "src1")
    return _Form(compute, exact, max(dtypes, key=attrgetter("itemsize")), roles)


def _bind(
    core: Core,
    op: Lanewise,
    dst: LocalTensor,
    sources: tuple[LocalTensor, ...],
    lanes: Lanes,
    strides: tuple[int, ...] | None,
) -> Instruction:
    """Give a form its addresses, and check their alignment, bounds and overlap."""
    tensors = (dst, *sources)
    key = (op, strides is None, *[tensor.dtype for tensor in tensors])
    compute, exact, widest, roles = core.cache.calls.get(key) or core.cache.add(key, _form, core, *key)
    out, *reads = [
        operand(
            core, f"{op.name}'s {roles[i]}", tensor, lanes, *(strides[i :: len(tensors)] if strides else ())
        )
        for i, tensor in enumerate(tensors)
    ]
    if out.strides[0] == 0 and lanes.positions()[1].max() >= BLOCK // dst.dtype.itemsize:
        core.report("overlap", f"{op.name} with a dst block stride of 0 writes its blocks over each other")
    named = list(zip(roles[1:], reads, strict=False))
    if op.reads_dst:
        reads.append(out)
        named.append(("its own earlier contents", out))
    sharing = {
        overlap.judge(core, op.name, out, source, role, lanes, role == "src1" and _may_chain(op, out, source))
        for role, source in named
    }
    cost = Cost(op.name, widest, lanes.repeats)

    def build(reads: list[UbOperand], out: UbOperand, parts: list[Instruction]) -> Instruction:
        staged = bool(sharing - {overlap.Sharing.HARMLESS})
        return Instruction(
            op.name,
            V,
            reads,
            [out],
            compute,
            cost,
            flow=op.flow,
            exact=exact,
            moves=op.moves,
            staged=staged,
            parts=parts,
        )

    parts = []
    if overlap.Sharing.CHAINED in sharing:
        repeat = lanes.positions()[0]
        for r in range(lanes.repeats):
            parts.append(build([read.subset(repeat == r) for read in reads], out.subset(repeat == r), []))
    return build(reads, out, parts)


def _may_chain(op: Lanewise, out: UbOperand, src1: UbOperand) -> bool:
    return op.chains and out.dtype in _CHAINING_DTYPES and 0 in (out.strides[1], src1.strides[1])
