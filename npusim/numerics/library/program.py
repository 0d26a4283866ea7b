"""A recorded sequence, to be run on arrays with the chip's roundings or counted for the time model."""

from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np

from npusim.numerics.arithmetic import compare_function, value_function
from npusim.numerics.bitwise import ValueFunction
from npusim.numerics.casts import cast_function
from npusim.numerics.library.alu import Step, Tracer, Value
from npusim.numerics.rules import Rules

_HAVE_SCALAR_FORM = ("Add", "Mul", "Max", "Min", "Compare")


class Program:
    """One library function for one type and chip. Call it as `program(*sources, out)`.

    `out` may be one of the sources. A source may be a scalar.
    """

    def __init__(self, sequence: Callable[..., Value], inputs: int, dtype: np.dtype, rules: Rules) -> None:
        alu = Tracer(rules)
        result = sequence(alu, *[alu.value(dtype) for _ in range(inputs)])
        steps = [step for step in alu.steps if step.result <= result.number]
        #: The basic instructions of one pass, in order, each with the widest type that it touches.
        self.instructions = tuple(
            (issued_as(step), max(step.source_dtype, step.dtype, key=lambda dtype: dtype.itemsize))
            for step in steps
            if step.name != "View"
        )
        self._constants, self._temporaries, operands = _assign_slots(steps, inputs)
        self._plan = [(function_of(s, rules), itemgetter(*o)) for s, o in zip(steps, operands, strict=True)]

    def __call__(self, *operands: np.ndarray) -> None:
        shape = operands[-1].shape
        slots = [operand if operand.ndim else np.full(shape, operand) for operand in operands]
        slots += self._constants
        slots += [np.empty(shape, dtype) for dtype in self._temporaries]
        for function, pick in self._plan:
            function(*pick(slots))


def issued_as(step: Step) -> str:
    """With a constant, Add is the instruction Adds, which reads one tensor and not two."""
    with_constant = step.name in _HAVE_SCALAR_FORM and isinstance(step.sources[-1], np.ndarray)
    return f"{step.name}s" if with_constant else step.name


def _assign_slots(
    steps: Sequence[Step], inputs: int
) -> tuple[list[np.ndarray], list[np.dtype], list[list[int]]]:
    """The constants, the types of the temporary arrays, and each step's operands as places in one list.

    That list holds the inputs, the output, the constants and the temporaries. A temporary is used again
    once its value is dead, so that a long sequence stays in the processor's cache.
    """
    constants = [source for step in steps for source in step.sources if isinstance(source, np.ndarray)]
    last_use = {source: step for step in steps for source in step.sources if isinstance(source, int)}
    constant_slots = iter(range(inputs + 1, inputs + 1 + len(constants)))
    first_temporary = inputs + 1 + len(constants)
    slot_of = {number: number for number in range(inputs)}
    temporaries: list[np.dtype] = []
    free: list[int] = []
    operands = []
    for step in steps:
        sources = [slot_of[s] if isinstance(s, int) else next(constant_slots) for s in step.sources]
        dead = {s for s in step.sources if isinstance(s, int) and s >= inputs and last_use[s] is step}
        free += sorted(slot_of[number] for number in dead)
        fitting = [slot for slot in free if temporaries[slot - first_temporary] == step.dtype]
        if step is steps[-1]:
            slot = inputs
        elif fitting:
            slot = fitting[-1]
            free.remove(slot)
        else:
            slot = first_temporary + len(temporaries)
            temporaries.append(step.dtype)
        slot_of[step.result] = slot
        operands.append([*sources, slot])
    return constants, temporaries, operands


def function_of(step: Step, rules: Rules) -> ValueFunction:
    if step.name == "Cast":
        return cast_function(step.source_dtype, step.dtype, step.mode, rules)
    if step.name == "Compare":
        return compare_function(step.mode, step.source_dtype, rules)
    return _MOVES.get(step.name) or value_function(step.name, step.dtype, rules)


_MOVES: dict[str, ValueFunction] = {
    "Duplicate": lambda constant, out: np.copyto(out, constant),
    "Select": lambda mask, chosen, other, out: np.copyto(out, np.where(mask, chosen, other)),
    "View": lambda source, out: np.copyto(out, source.view(out.dtype)),
    "Gather": lambda table, index, out: np.copyto(out, table[index]),
    "Xor": np.bitwise_xor,
}
