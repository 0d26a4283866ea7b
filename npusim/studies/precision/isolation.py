"""Makes a run in which one line rounds as the chip does, and every other computes in float64."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from npusim.ascendc.regbase.engine.accesses import SCALAR_LOAD
from npusim.ascendc.regbase.engine.program import VectorFunction
from npusim.findings.sites import Site, locate, site_of_frame, user_frames
from npusim.machine.core import Core
from npusim.machine.device import Device
from npusim.machine.instruction import Instruction
from npusim.machine.memory.operand import Operand
from npusim.machine.memory.unknown import Unknown
from npusim.machine.observer import Interceptor
from npusim.machine.ordering.pipes import MTE3
from npusim.numerics.arithmetic import value_function
from npusim.numerics.casts import cast_function
from npusim.numerics.dtypes import F64, is_float
from npusim.studies.precision.registers import run_shadowed
from npusim.studies.precision.shadow import Shadow, real_values

_MOST_CALLERS = 3

Place = tuple[str, int]


class Line(NamedTuple):
    """A line of the kernel, on one path of calls."""

    place: Place
    #: The calls that led there, innermost first.
    callers: tuple[Place, ...]
    #: In a chain, the step that runs it.
    step: str


class _Result(NamedTuple):
    """One float destination, without rounding: from the real sources, and from the precise ones."""

    operand: Operand
    dtype: np.dtype
    from_real: np.ndarray
    from_precise: np.ndarray


class Isolation(Interceptor):
    """After each instruction it overwrites the result, so masks, branches and scalars follow the precise values.

    With `line` None no line rounds, and `rounding` then lists those that would have.
    A Cast to an integer keeps its own mode as part of the formula; with `to_nearest`, any other mode is a rounding.
    """

    def __init__(self, line: Line | None, to_nearest: bool = False) -> None:
        self.line, self.to_nearest = line, to_nearest
        #: Whether a Cast to an integer gave anything but the nearest one.
        self.cast_otherwise = False
        self.shadow = Shadow()
        self.step = ""
        #: The lines at which the chip's result was not exact, each with the names of its instructions.
        self.rounding: dict[Line, dict[str, None]] = {}
        #: Whether a float went from a tensor to a Python scalar.
        self.used_scalars = False
        #: Whether a chain's steps made or copied a float array with NumPy, which has no precise values.
        self.host_made = False
        self._finish: list[Callable[[], object]] = []

    def start_core(self, core: Core) -> None:
        self.shadow.start_core(core)

    def end_launch(self, device: Device) -> None:
        self.shadow.end_launch()

    def before(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        self._finish = []
        if not instruction.writes:
            self.used_scalars |= instruction.name == "GetValue"
        elif isinstance(instruction, VectorFunction):
            self._finish = [self._vector_function(core, instruction)]
        elif not instruction.parts:
            self._finish = self._prepare(core, instruction, scalars)
        else:  # each part reads what the last one wrote, so run them all here and put the outcome back later
            for part in instruction.parts:
                finish = self._prepare(core, part, scalars)
                part.evaluate([Unknown.peek(scalar) for scalar in scalars])
                for step in finish:
                    step()
            self._finish = [partial(out.store, out.load().copy()) for out in instruction.writes]

    def after(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        for step in self._finish:
            step()

    def _prepare(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> list[Callable]:
        """Read the sources while they are intact. Returns what is left to do once the chip has computed."""
        if instruction.moves:
            self.shadow.move(instruction, scalars)
            return []
        name, results = instruction.name, []
        if instruction.pipe == MTE3 and (atomic := core.registers.atomic) and is_float(atomic.dtype):
            name = f"{name} (atomic {atomic.operation.lower()})"
            results = self._combined(
                instruction, value_function(atomic.operation, F64, core.rules), atomic.dtype
            )
        elif instruction.exact and name == "Cast" and not is_float(instruction.writes[0].dtype):
            return [self._cast_to_integer(core, instruction, instruction.exact)]
        elif instruction.exact:
            results = self._computed(instruction, instruction.exact, scalars)
        for operand in instruction.writes:
            self.shadow.forget(operand)
        return [partial(self._settle, self._line_of(core), name, result) for result in results]

    def _vector_function(self, core: Core, instruction: VectorFunction) -> Callable:
        """Runs it on a copy of UB, which later replaces what the chip has computed."""

        def decide(site: Site, name: str, *arrays: np.ndarray) -> np.ndarray:
            return self._decide(Line(locate(site), (), self.step), name, *arrays)

        assert core.ub.data is not None
        data, trace = core.ub.data.copy(), instruction.program.trace
        self.used_scalars |= any(getattr(step.operation, "kind", "") == SCALAR_LOAD for step in trace.steps)
        run_shadowed(trace, data, self.shadow.of_ub(core.ub), core.poison, decide)
        return partial(np.copyto, core.ub.data, data)

    def _line_of(self, core: Core) -> Line:
        callers = islice(user_frames(), 1, 1 + _MOST_CALLERS) if core.given_site is None else ()
        return Line(locate(core.site()), tuple(locate(site_of_frame(frame)) for frame in callers), self.step)

    def _cast_to_integer(self, core: Core, instruction: Instruction, exact: Callable) -> Callable:
        """Converts the precise source, so that the roundings before this line do not reach the integers."""
        (source,), (out,) = instruction.reads, instruction.writes
        precise = self.shadow.load(source, source.dtype)[1]
        own, nearest = np.empty((2, *out.shape), out.dtype)
        exact(precise, own)
        cast_function(F64, out.dtype, "RINT", core.rules)(precise, nearest)
        self.shadow.forget(out)
        line, differs = self._line_of(core), bool((own != nearest).any())
        self.cast_otherwise |= differs
        if differs and self.to_nearest:
            self.rounding.setdefault(line, {})[instruction.name] = None
        return partial(out.store, nearest if self.to_nearest and line != self.line else own)

    def _computed(self, instruction: Instruction, exact: Callable, scalars: tuple[Any, ...]) -> list[_Result]:
        pairs = [
            self.shadow.load(operand, operand.dtype) if is_float(operand.dtype) else (operand.load(),) * 2
            for operand in instruction.reads
        ]
        pairs += [(_widened(Unknown.peek(scalar)),) * 2 for scalar in scalars]
        sides = []
        for side in (0, 1):
            outs = [
                np.zeros(out.shape, F64 if is_float(out.dtype) else out.dtype) for out in instruction.writes
            ]
            exact(*(pair[side] for pair in pairs), *outs)
            sides.append(outs)
        results = zip(instruction.writes, *sides, strict=True)
        return [
            _Result(out, out.dtype, real, precise) for out, real, precise in results if is_float(out.dtype)
        ]

    def _combined(self, instruction: Instruction, combine: Callable, dtype: np.dtype) -> list[_Result]:
        """An atomic store, whose operands are bytes."""
        new, old = (self.shadow.load(operand, dtype) for operand in instruction.reads)
        for source, target in zip(new, old, strict=True):
            combine(target, source.reshape(target.shape), target)
        return [_Result(instruction.writes[0], dtype, *old)]

    def _settle(self, line: Line, name: str, result: _Result) -> None:
        operand, dtype, from_real, from_precise = result
        chip = real_values(operand, dtype).astype(F64)
        self.shadow.store(operand, dtype, self._decide(line, name, chip, from_real, from_precise))

    def _decide(
        self, line: Line, name: str, chip: np.ndarray, from_real: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """The precise `values`, with the chip's rounding added if this is the line under study."""
        inexact = ~same(chip, from_real)
        if inexact.any():
            self.rounding.setdefault(line, {})[name] = None
            if line == self.line:
                # The chip saw rounded sources. Only what it added to those is this line's doing.
                shifted = np.where(inexact & np.isfinite(from_real), values + (chip - from_real), values)
                values = np.where(same(values, from_real), chip, shifted)
        return values


def same(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a == b) | np.isnan(a) & np.isnan(b)


def _widened(scalar: Any) -> Any:
    return np.asarray(scalar).astype(F64)[()] if is_float(np.asarray(scalar).dtype) else scalar
