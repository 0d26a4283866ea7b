"""One call of an element-wise library function, as a single instruction.

Its values are computed in one pass, since chunks do not change them. Its scratch and its cost follow the
chunks that the vendor's code would make.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from npusim.ascendc.decode.arguments import as_int, element, no_work, within
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.library import barriers, workspace
from npusim.ascendc.library.barriers import Barriers, First
from npusim.ascendc.library.configs import algorithm_of
from npusim.ascendc.library.cost import chunked_cost
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, local
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Instruction
from npusim.machine.memory.local import UbOperand
from npusim.machine.ordering.pipes import V
from npusim.machine.registers import FULL_MASK
from npusim.numerics.dtypes import F32, is_float
from npusim.numerics.library import FUNCTIONS, Function, Program, Scratch
from npusim.numerics.library.advice import advice, power_advice
from npusim.numerics.library.catalog import power_scratch

#: The argument after the sources: the scratch tensor, or the count in the overloads that take no scratch.
ScratchOrCount = LocalTensor | int | None

_TENSORS = (LocalTensor, GlobalTensor)


class Call(NamedTuple):
    """All that decides what a call does. A scalar among its sources stands as None."""

    function: Function
    dst: LocalTensor
    sources: tuple[LocalTensor | None, ...]
    scratch: LocalTensor
    total: int
    reuse: bool
    algorithm: str

    @property
    def name(self) -> str:
        return self.function.name


class Plan(NamedTuple):
    instruction: Instruction
    barriers: Barriers
    #: Its `portability` note, if any. It is kept here so that a call with a note is still decoded only once.
    note: str
    #: Power's base, where that is also its dst: whether this does harm depends on the values.
    base_in_place: UbOperand | None


def run(
    function: Function | str,
    dst: LocalTensor,
    sources: tuple[Any, ...],
    scratch: Any,
    count: Any,
    reuse: bool,
    config: Any = None,
) -> None:
    """Run one call in any of its overloads. `scratch` is the count where the caller left the scratch out."""
    function = FUNCTIONS[function] if isinstance(function, str) else function
    core, name = current_core(), function.name
    if count is None and not isinstance(scratch, _TENSORS):
        scratch, count = None, scratch
    scratch = workspace.scratch_tensor(core, name, scratch)
    scalars: list[Any] = []
    dst = local(dst, f"{name}'s dst")
    if name == "Power" and not all(isinstance(source, _TENSORS) for source in sources):
        place = int(isinstance(sources[0], _TENSORS))
        scalars.append(element(sources[place], dst.dtype))
        first = local(sources[1 - place], f"one of {name}'s sources")
        sources = (first, None) if place else (None, first)
    else:
        first, *_ = [local(source, f"{name}'s src") for source in sources]
    count = first.GetSize() if count is None else as_int(count, f"{name}'s calCount")
    if not within(core, count, 0, 2**32 - 1, f"{name}'s calCount"):
        core.stop()
    if not core.soc.register_based:
        core.registers.mask = FULL_MASK
    if not count:
        no_work(core, name, "a count of 0", vector=False)
        return
    algorithm = "" if config is None else _algorithm(core, name, config)
    plan = decoded(core, _decode_call, function, dst, scratch, count, int(bool(reuse)), algorithm, *sources)
    if plan.note:
        core.report("portability", plan.note)
    if plan.base_in_place and not core.dry:
        _check_signs(core, plan.base_in_place)
    barriers.execute(core, plan.instruction, plan.barriers, *scalars)


def _decode_call(
    core: Core,
    function: Function,
    dst: Any,
    scratch: Any,
    count: int,
    reuse: int,
    algorithm: str,
    *sources: Any,
) -> Plan:
    """Takes a Call's fields one by one, which makes a cheaper key than the Call."""
    return _decode(core, Call(function, dst, sources, scratch, count, bool(reuse), algorithm))


def _algorithm(core: Core, name: str, config: Any) -> str:
    algorithm = algorithm_of(name, config)
    if not core.soc.register_based:
        core.fail("unsupported", f"{name} takes no config on {core.soc.name}, which has only one algorithm")
    return algorithm


def _decode(core: Core, call: Call) -> Plan:
    name, dtype, function = call.name, call.dst.dtype, call.function
    roles = ("src",) if len(call.sources) == 1 else ("src0", "src1")
    tensors = {role: tensor for role, tensor in zip(roles, call.sources, strict=True) if tensor is not None}
    _check_dtypes(core, call, [tensor.dtype for tensor in tensors.values()])
    operands = {
        role: UbOperand(core, f"{name}'s {role}", tensor.buffer, tensor.address, dtype, call.total)
        for role, tensor in {"dst": call.dst, **tensors}.items()
    }
    out, *reads = operands.values()
    notes: list[str] = []
    rule = _scratch_rule(core, call)
    chunk = _chunk(core, call, rule, notes)
    stretches = rule.written(chunk, call.total) if rule else []
    if core.soc.register_based and function.register_scratch:
        workspace.require_room(core, name, call.scratch, function.register_scratch)
        stretches = [(0, function.register_scratch)]
    clobbers = workspace.overwritten(core, name, call.scratch, stretches, operands)
    reuses = rule is not None and rule is function.reuse
    base_in_place = None
    for role in tensors:
        if _judge_overlap(core, call, out, operands[role], role, reuses, notes):
            base_in_place = operands[role]
    if reuses and not workspace.meet(out, reads[0]):
        clobbers += reads
    program = function.program(dtype, core.rules, call.algorithm)

    def ideal(*arrays: np.ndarray) -> None:
        arrays[-1][...] = function.ideal(*arrays[:-1])

    compute, exact = (_scalar_first(f) if call.sources[0] is None else f for f in (program, ideal))
    instruction = Instruction(
        name,
        V,
        reads,
        [out],
        compute,
        chunked_cost(program, dtype, call.total, chunk),
        exact=exact if is_float(dtype) else None,
        clobbers=clobbers,
        staged=any(workspace.meet(out, source) and out.address != source.address for source in reads),
    )
    return Plan(instruction, _barriers(function, dtype, program), "\n".join(notes), base_in_place)


def _barriers(function: Function, dtype: np.dtype, program: Program) -> Barriers:
    if function.starts_with_barrier:
        first = First.AT_THE_START
    else:
        first = First.AFTER_READING if len(program.instructions) > 1 else First.NOWHERE
    return Barriers(first, at_the_end=dtype not in function.ends_without_barrier, selects=function.selects)


def _scalar_first(function: Callable[..., None]) -> Callable[..., None]:
    """The core passes scalars after tensors."""
    return lambda tensor, scalar, out: function(scalar, tensor, out)


def _check_dtypes(core: Core, call: Call, sources: list[np.dtype]) -> None:
    name, dtype = call.name, call.dst.dtype
    if any(source != dtype for source in sources):
        message = f"{name} into {dtype} from {' and '.join(map(str, sources))}: the types must agree"
        core.fail("unsupported", f"{message}\nconvert with Cast")
    which = f"{name} with {call.algorithm}" if call.algorithm else name
    workspace.require_dtype(core, which, dtype, call.function.dtypes(core.rules, call.algorithm))


def _scratch_rule(core: Core, call: Call) -> Scratch | None:
    function, dtype = call.function, call.dst.dtype
    if core.soc.register_based:
        return function.algorithms[call.algorithm].scratch[dtype.itemsize != 4] if call.algorithm else None
    if function.name == "Power":
        return power_scratch(dtype, None in call.sources)
    if call.reuse and function.reuse and dtype == F32:
        return function.reuse
    return function.scratch[dtype.itemsize != 4]


def _chunk(core: Core, call: Call, rule: Scratch | None, notes: list[str]) -> int:
    """The elements of one pass."""
    name, scratch = call.name, call.scratch
    if rule is None:
        if call.function.pops_stack and scratch.buffer.kind == "stack" and not scratch.nbytes:
            notes.append(
                f"{name} asks for the rest of UB and finds 0 B: it uses none, but the debug build aborts"
            )
        return call.total
    advised = _least_advised(call) if not core.soc.register_based else 0
    workspace.require_room(core, name, scratch, rule.size(1), advised)
    chunk = rule.chunk(scratch.nbytes)
    if scratch.nbytes < advised:
        notes.append(
            f"{name} is advised at least {advised} B of scratch, but {workspace.describe(scratch)}\n"
            f"the result is right, but it takes only {chunk} elements a pass; "
            f"{rule.size(call.total)} B would do all {call.total} in one"
        )
    return chunk


def _least_advised(call: Call) -> int:
    dtype = call.dst.dtype
    if call.name == "Power":
        return power_advice(call.total, dtype.itemsize, not is_float(dtype), None in call.sources)[1]
    return advice(call.name, call.total, dtype.itemsize, call.reuse)[1]


def _judge_overlap(
    core: Core, call: Call, out: UbOperand, source: UbOperand, role: str, reuses: bool, notes: list[str]
) -> bool:
    """Report how dst meets one source. True if only the values can tell whether that is harmless."""
    if not workspace.meet(out, source):
        return False
    function, shift = call.function, out.address - source.address
    where = f"{call.name}'s dst and {role} overlap in {source.holder.label}"
    early = reuses or (not core.soc.register_based and out.dtype in function.writes_early)
    is_power = call.name == "Power"
    if role == function.read_once or (is_power and role == "src1" and not is_float(out.dtype)):
        early = False  # integer Power copies its exponent first
    by_value = early and is_power and role == "src0" and is_float(out.dtype) and not shift
    if early and not by_value:
        why = (
            "with isReuseSource it works in both"
            if reuses
            else f"it writes dst before it has finished with {role}"
        )
        core.report("overlap", f"{where}: {why}\nuse another buffer for dst")
    elif shift > 0:
        core.report("overlap", f"{where}, dst {shift} B further on: it overwrites what it has yet to read")
    elif shift or not function.in_place:
        verdict = "right for bases that are not negative" if by_value else "right"
        notes.append(
            f"{where}: the result is {verdict}, but the manual forbids it and the debug build may abort"
        )
    return by_value


def _check_signs(core: Core, base: UbOperand) -> None:
    negative = np.flatnonzero(np.signbit(base.load()) & (base.taint() == 0))
    if negative.size:
        core.report(
            "overlap",
            f"Power's dst is its base, in {base.holder.label}, and element {negative[0]} is negative: "
            "it overwrites the sign before it reads it\nuse another buffer for dst",
        )
