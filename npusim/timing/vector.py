"""The cycles of a vector instruction: start-up, repeats and UB bank conflicts."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.operand import Operand
from npusim.numerics.dtypes import is_float
from npusim.timing.parameters import Parameters
from npusim.timing.steps import Work

_REPEAT_BLOCKS = 8

#: Operation -> its row of `cycles_per_repeat`. The reductions go by their names, and the rest are `simple`.
_KINDS = {
    name: kind
    for kind, names in {
        "arithmetic": "Add Sub Mul Adds Subs Muls",
        "transcendental": "Exp Ln Sqrt Div Divs ExpSub",
        "reciprocal": "Reciprocal Rsqrt",
        "multiply_add": "MulAddDst FusedMulAdd MulAddRelu FusedMulAddRelu",
        "cast": "Cast AddReluCast SubReluCast MulCast MulsCast Truncate",
        "gather": "Gather Scatter",
        "gather_mask": "GatherMask",
        "sort": "Sort32 MrgSort",
    }.items()
    for name in names.split()
}
_TWO_SOURCES = frozenset(
    {"Add", "Sub", "Mul", "Div", "Max", "Min", "And", "Or", "AddRelu", "SubRelu", "Compare", "Select"}
    | {"MulAddDst", "FusedMulAdd", "MulAddRelu", "FusedMulAddRelu"}
)
#: These reduce each repeat, and then the results.
_TWO_STAGES = ("ReduceSum", "ReduceMax", "ReduceMin")


class _Walk(NamedTuple):
    """How an operand moves through UB, in blocks."""

    first: int
    block_stride: int
    repeat_stride: int
    per_repeat: int

    def groups(self, repeat: int, count: int) -> list[int]:
        start = self.first + repeat * self.repeat_stride
        return [(start + block * self.block_stride) % count for block in range(self.per_repeat)]


def vector_work(instruction: Instruction, figures: Parameters, has_tpipe: bool) -> Work:
    start = figures.vector_start_with_tpipe if has_tpipe else figures.vector_start
    cost = instruction.cost
    if cost.unit == "vector_function":
        return _vector_function(cost, figures, start)
    if cost.steps:
        return _library(cost.steps, figures, start)
    operands = (*instruction.writes, *instruction.reads)
    integers = cost.unit == "Cast" and not all(is_float(operand.dtype) for operand in operands)
    plain = max(1.0, _per_repeat(cost, figures, integers))
    if cost.unit in _TWO_SOURCES and not figures.conflicts_by_address:
        plain = max(plain, min(2, len(set(_walks(instruction.reads, cost)))))
    actual = _with_conflicts(plain, instruction, figures)
    startup = start * (2 if cost.unit in _TWO_STAGES else 1)
    return Work(
        startup + cost.repeats * actual,
        startup=startup,
        conflict=cost.repeats * (actual - plain),
        detail=_counted(cost.repeats, "repeat") + (", bank conflict" if actual > plain else ""),
    )


def _per_repeat(cost: Cost, figures: Parameters, integers: bool = False) -> float:
    """The cycles of one repeat without a conflict. It is below 1 where two operations issue together."""
    integers = integers or (cost.dtype is not None and not is_float(cost.dtype))
    wide = cost.dtype is not None and cost.dtype.itemsize > 2
    if "Reduce" in cost.unit and "Pair" not in cost.unit:
        return figures.cycles_per_repeat["reduce_block" if "Block" in cost.unit else "reduce_repeat"][wide]
    kind = _KINDS.get(cost.unit, "simple")
    if kind == "arithmetic":
        kind = "integer_arithmetic" if integers else "simple"
    elif kind == "cast" and integers:
        kind = "integer_cast"
    return figures.cycles_per_repeat[kind][wide] / figures.vector_issue_width


def _vector_function(function: Cost, figures: Parameters, start: float) -> Work:
    """Each loop takes as long as its arithmetic or its loads and stores, whichever is more.

    UB serves two loads a cycle, or a load and a store. A chain of dependent instructions costs nothing extra.
    """
    cycles = conflict = 0.0
    for loop, _ in function.steps:
        arithmetic = loads = stores = waits = 0.0
        for cost, times in loop.steps:
            if cost.unit == "load":
                loads += cost.repeats * times
            elif cost.unit == "store":
                stores += cost.repeats * times
            elif cost.unit == "strided_store":  # `repeats` is its block stride
                groups = _Walk(0, cost.repeats, 0, _REPEAT_BLOCKS).groups(0, figures.bank_groups)
                stores += 2 * times
                waits += (max(2, *Counter(groups).values()) - 2) * times
            elif cost.unit == "scalar":
                arithmetic += figures.scalar_access * times
            elif cost.unit != "free":
                arithmetic += cost.repeats * times * _per_repeat(cost, figures)
        plain = max(arithmetic, max(loads, stores) if stores else loads / 2)
        cycles += max(plain, stores + waits)
        conflict += max(0.0, stores + waits - plain)
    count = sum(times for loop, _ in function.steps for _, times in loop.steps)
    detail = _counted(count, "register instruction") + (", bank conflict" if conflict else "")
    return Work(start + cycles, startup=start, conflict=conflict, detail=detail)


def _library(steps: Sequence[tuple[Cost, int]], figures: Parameters, start: float) -> Work:
    repeats = sum(cost.repeats * times for cost, times in steps)
    if figures.fused_library:
        arithmetic = sum(cost.repeats * times * _per_repeat(cost, figures) for cost, times in steps)
        loads = max(cost.repeats for cost, _ in steps)
        return Work(start + max(arithmetic, loads), startup=start, detail=f"{repeats} register operations")
    # Where its temporaries lie is not known here. Two sources conflict at all offsets but one in sixteen.
    calls = sum(times for _, times in steps)
    arithmetic = sum(
        cost.repeats * times * _per_repeat(cost, figures) * (2 if cost.unit in _TWO_SOURCES else 1)
        for cost, times in steps
    )
    detail = f"{_counted(calls, 'basic call')}, {_counted(repeats, 'repeat')}"
    return Work(calls * start + arithmetic, calls=calls, startup=calls * start, detail=detail)


def _walks(operands: Sequence[Operand], cost: Cost) -> list[_Walk]:
    """The operands that move eight blocks a repeat. A mask or a narrower side of a cast does not."""
    size = cost.dtype.itemsize if cost.dtype is not None else 0
    walks = []
    for operand in operands:
        if isinstance(operand, UbOperand) and operand.dtype.itemsize == size:
            blocks = min(_REPEAT_BLOCKS, -(-operand.shape[-1] * size // BLOCK))
            walks.append(_Walk(operand.address // BLOCK, *operand.strides, blocks))
    return walks


def _with_conflicts(cycles: float, instruction: Instruction, figures: Parameters) -> float:
    cost, groups = instruction.cost, figures.bank_groups
    if "Reduce" in cost.unit or _KINDS.get(cost.unit) in ("gather", "gather_mask", "sort"):
        return cycles  # their operands do not move in step
    sources = list(dict.fromkeys(_walks(instruction.reads, cost)))
    if figures.conflicts_by_address and cost.unit in _TWO_SOURCES and len(sources) > 1:
        cycles *= 1 + _share_in_conflict(sources[0], sources[1], min(cost.repeats, groups), groups)
    for out in _walks(instruction.writes, cost):
        if out.block_stride != 1:
            cycles = max(cycles, *Counter(out.groups(0, groups)).values())
        if figures.conflicts_by_address:
            bank = out.first * BLOCK // figures.bank_bytes
            for source in sources:
                same_bank = source.first * BLOCK // figures.bank_bytes == bank
                if same_bank and (source.first - out.first) % _REPEAT_BLOCKS:
                    cycles = max(cycles, 2)
        elif out.block_stride != 1:
            cycles = max(cycles, 2)
    return cycles


@lru_cache(maxsize=1024)
def _share_in_conflict(a: _Walk, b: _Walk, repeats: int, groups: int) -> float:
    """The share of repeats in which two sources read from one bank group. It has a period of `groups` repeats."""
    meetings = [not set(a.groups(r, groups)).isdisjoint(b.groups(r, groups)) for r in range(repeats)]
    return sum(meetings) / max(1, repeats)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
