"""Notes which instructions of a run have bits that we cannot vouch for."""

from typing import Any

from npusim.ascendc.regbase.engine.program import VectorFunction
from npusim.machine.core import Core
from npusim.machine.instruction import Instruction
from npusim.machine.observer import Observer
from npusim.machine.ordering.pipes import MTE3, S
from npusim.numerics.dtypes import is_float
from npusim.numerics.grades import Grade, Level, grade, sequence_grade
from npusim.studies.precision.results import Caveat

_MEMORY_BASED = {"Log": "Ln", "MulDstAdd": "FusedMulAdd"}


class Trust(Observer):
    def __init__(self) -> None:
        self.caveats: dict[Caveat, None] = {}
        self._seen: set[Any] = set()

    def before(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        if instruction.moves or instruction.pipe == S or not instruction.writes:
            return
        if isinstance(instruction, VectorFunction):
            self._vector_function(core, instruction)
            return
        name, dtype = instruction.name, instruction.writes[0].dtype
        source = instruction.reads[0].dtype if instruction.reads else None
        if instruction.pipe == MTE3 and (atomic := core.registers.atomic):
            name, dtype = f"SetAtomic{atomic.operation}", atomic.dtype
        key = (name, dtype, source, instruction.cost.steps)
        if key in self._seen:
            return
        self._seen.add(key)
        if instruction.cost.unit == "library":
            steps = [(cost.unit, cost.dtype or dtype) for cost, _ in instruction.cost.steps]
            self._note(name, sequence_grade(name, steps, core.rules))
        elif is_float(dtype):
            self._note(name, grade(name, core.rules, dtype, source))

    def _vector_function(self, core: Core, function: VectorFunction) -> None:
        """A register instruction has the grade of the memory-based call that is built from it."""
        for operation in dict.fromkeys(step.operation for step in function.program.trace.steps):
            if not operation.moves and operation.cost and operation.targets:
                name, dtype = operation.name, operation.targets[0].dtype
                if is_float(dtype):
                    own = operation.cost.unit if "Reduce" in name else _MEMORY_BASED.get(name, name)
                    self._note(name, grade(own, core.rules, dtype, operation.sources[0].dtype))

    def _note(self, name: str, found: Grade) -> None:
        if found.level is not Level.EXACT:
            basis = {Level.FITTED: "fitted", Level.WITHIN_1_ULP: "assumed"}.get(found.level, "guessed")
            self.caveats[Caveat(name, basis, found.why)] = None
