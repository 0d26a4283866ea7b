"""A vector function as it was called: one step for each instruction executed, with every result in a new row."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from npusim.ascendc.regbase.engine.lanes import Lanes, Rows
from npusim.ascendc.regbase.engine.state import State
from npusim.findings.sites import Site
from npusim.machine.instruction import Cost
from npusim.machine.memory.buffers import Buffer
from npusim.machine.memory.operand import Origin


class Operation:
    """What a step does. Each method takes a whole batch of steps. This base class does nothing.

    `cost` is None for a further step of an instruction that takes several; such a step is not shown either.
    """

    #: The last source is a mask that chooses lanes.
    masked = False
    #: It only rearranges, so `move` works on any plane.
    moves = False

    def __init__(
        self, name: str, sources: Sequence[Lanes], targets: Sequence[Lanes], cost: Cost | None
    ) -> None:
        self.name, self.sources, self.targets, self.cost = name, tuple(sources), tuple(targets), cost
        self.result_rows = sum(lanes.rows for lanes in targets)

    def compute(self, batch: Batch, state: State) -> None:
        """Work out the values."""

    def spread(self, batch: Batch, state: State) -> None:
        """Pass the taint on to the results. The values are known by now."""

    def require(self, batch: Batch, state: State, needed: np.ndarray) -> None:
        """Mark in `needed` the bytes of the sources on which the needed bytes of the results depend."""

    def move(self, batch: Batch, state: State, plane: np.ndarray, ub_plane: np.ndarray) -> None:
        """Send a plane's entries wherever the bytes go. A byte that is cleared gets 0."""


class Place(NamedTuple):
    """Where a load or store goes."""

    buffer: Buffer
    address: int
    #: It touches no byte outside these bounds, unless an index leaves the buffer.
    low: int
    high: int
    #: The registers that it loads or stores, by number.
    registers: tuple[int, ...]


class Step(NamedTuple):
    operation: Operation
    site: Site
    operands: tuple[int, ...]
    #: The first row of its results.
    result: int
    place: Place | None


class Constant(NamedTuple):
    """A row that is known when the function is recorded: a scalar in every lane, a mask, or an unwritten register."""

    data: bytes
    origin: Origin | None = None
    #: False if it stands for a value that the kernel must not rely on, or that a dry run lacks.
    known: bool = True


class Trace:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.constants: dict[Constant, int] = {}
        #: For each row, whether it is the same in every run: it depends on known constants alone.
        self.fixed: list[bool] = []
        #: The buffers that it touches, each with the type of the first pointer into it.
        self.buffers: dict[Buffer, np.dtype] = {}
        self._visible: tuple[int, list[int]] = (0, [])
        self._stored: dict[Buffer, tuple[int, int]] = {}
        self._looked_at = 0

    def constant(self, constant: Constant) -> int:
        row = self.constants.setdefault(constant, len(self.fixed))
        if row == len(self.fixed):
            self.fixed.append(constant.known)
        return row

    def add(self, operation: Operation, site: Site, operands: tuple[int, ...], place: Place | None) -> int:
        """Append a step, and return the first row of its results."""
        fixed = self.fixed
        result = len(fixed)
        self.steps.append(Step(operation, site, operands, result, place))
        fixed += [place is None and all(map(fixed.__getitem__, operands))] * operation.result_rows
        return result

    def stores_to(self, start: int, end: int) -> bool:
        """Whether a step so far may have stored to these bytes."""
        for step in self.steps[self._looked_at :]:
            if step.place and not step.operation.targets:
                low, high = self._stored.get(step.place.buffer, (step.place.low, step.place.high))
                self._stored[step.place.buffer] = min(low, step.place.low), max(high, step.place.high)
        self._looked_at = len(self.steps)
        return any(low < end and start < high for low, high in self._stored.values())

    def visible(self) -> list[int]:
        """The numbers of the steps that stand for an instruction."""
        if len(self.steps) != self._visible[0]:
            self._visible = len(self.steps), [i for i, step in enumerate(self.steps) if step.operation.cost]
        return self._visible[1]

    def key(self) -> Hashable:
        return tuple(self.steps), tuple(self.constants.items())


class Batch:
    """Steps with one operation, and one buffer, of which none depends on another. Plain interpretation has one."""

    def __init__(self, trace: Trace, numbers: Sequence[int]) -> None:
        self.numbers = numbers
        self.steps = steps = [trace.steps[number] for number in numbers]
        operation = self.operation = steps[0].operation
        columns = list(zip(*(step.operands for step in steps), strict=True))
        self.first_results = np.array([step.result for step in steps])
        #: The rows of each source and of each target.
        self.sources = _by_operand(operation.sources, [_rows(np.array(column)) for column in columns])
        results = [_rows(self.first_results + row) for row in range(operation.result_rows)]
        self.targets = _by_operand(operation.targets, results)
        fixed = [all(map(trace.fixed.__getitem__, column)) for column in columns]
        #: Whether each source is the same in every run.
        self.fixed = [all(rows) for rows in _by_operand(operation.sources, fixed)]
        self.is_fixed = all(fixed) and steps[0].place is None
        if place := steps[0].place:
            self.buffer = place.buffer
            self.addresses = np.array([step.place.address for step in steps if step.place])
        self._kept: dict[Callable[..., Any], Any] = {}

    def read(self, plane: np.ndarray, source: int) -> np.ndarray:
        return self.operation.sources[source].read(plane, self.sources[source])

    def write(self, plane: np.ndarray, target: int, elements: np.ndarray) -> None:
        self.operation.targets[target].write(plane, self.targets[target], elements)

    def active(self, state: State) -> np.ndarray:
        """The mask, as [step, lane, 1]."""
        return self.read(state.values, -1) != 0

    def wanted(self, needed: np.ndarray) -> list[np.ndarray]:
        """For each target, the lanes that are needed, as [step, lane, 1]."""
        pairs = zip(self.operation.targets, self.targets, strict=True)
        return [any_entry(lanes.read(needed, rows)) for lanes, rows in pairs]

    def require(self, needed: np.ndarray, source: int, wanted: np.ndarray) -> None:
        """Mark some lanes of a source as needed."""
        if self.fixed[source]:
            return
        marks = self.operation.sources[source].as_rows(needed.dtype, wanted)
        for rows, marked in zip(self.sources[source], marks, strict=True):
            self.mark(needed, rows, marked)

    @staticmethod
    def mark(needed: np.ndarray, rows: Rows, marked: np.ndarray) -> None:
        if isinstance(rows, slice):
            needed[rows] |= marked
        else:  # a row may come several times
            steps, entries = np.nonzero(marked)
            needed[rows[steps], entries] = True

    def once(self, derive: Callable[[Batch, State], Any], state: State) -> Any:
        """`derive(self, state)`, for something that is the same in every run."""
        if derive not in self._kept:
            self._kept[derive] = derive(self, state)
        return self._kept[derive]


def any_entry(elements: np.ndarray) -> np.ndarray:
    """The greatest entry of each element. NumPy's own reduction is slow along so short an axis."""
    result = elements[:, :, :1]
    for entry in range(1, elements.shape[2]):
        result = np.maximum(result, elements[:, :, entry : entry + 1])
    return result


def _rows(rows: np.ndarray) -> Rows:
    """As a slice where they are evenly spaced, as in a loop."""
    first, step = int(rows[0]), int(rows[1] - rows[0]) if len(rows) > 1 else 1
    if step > 0 and (len(rows) < 3 or (np.diff(rows) == step).all()):
        return slice(first, int(rows[-1]) + 1, step)
    return rows


def _by_operand(operands: Sequence[Lanes], rows: Sequence[Any]) -> list[list[Any]]:
    remaining = iter(rows)
    return [[next(remaining) for _ in range(lanes.rows)] for lanes in operands]
