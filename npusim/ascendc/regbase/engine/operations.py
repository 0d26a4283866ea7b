"""The kinds of operation between registers. Each says once how values, taint and need pass through it."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from npusim.ascendc.regbase.engine.lanes import BYTES, Lanes
from npusim.ascendc.regbase.engine.state import ALL_BITS, State
from npusim.ascendc.regbase.engine.trace import Batch, Operation, any_entry
from npusim.machine.instruction import Cost
from npusim.numerics.bitwise import ValueFunction
from npusim.numerics.dtypes import UNSIGNED


class Mark(Operation):
    """An instruction whose work is done while it is recorded, or by other steps. It is timed and shown.

    The first `written` of its sources are shown as its results.
    """

    def __init__(
        self, name: str, shown: Sequence[Lanes], cost: Cost, written: int = 1, masked: bool = False
    ) -> None:
        super().__init__(name, shown, (), cost)
        self.written, self.masked = written, masked


class Barrier(Mark):
    """Later accesses of the kinds `later` wait for the earlier ones of the kinds `earlier`."""

    def __init__(self, earlier: tuple[str, ...], later: tuple[str, ...]) -> None:
        super().__init__("LocalMemBar", (), Cost("free"))
        self.earlier, self.later = earlier, later


def _whole(taint: np.ndarray) -> np.ndarray:
    """The taint of a result that any undefined bit spoils altogether."""
    return np.where(taint, taint | ALL_BITS, 0)


def _inactive(batch: Batch, state: State) -> np.ndarray:
    return np.flatnonzero(~batch.active(state))


class Lanewise(Operation):
    """`function(*sources, *results)` on each active lane. The others become 0.

    `exact` is the function without rounding. A source that is defined and equals `absorbing` decides its lane.
    """

    masked = True

    def __init__(
        self,
        name: str,
        sources: Sequence[Lanes],
        targets: Sequence[Lanes],
        function: ValueFunction,
        cost: Cost | None,
        exact: ValueFunction | None = None,
        absorbing: int | None = None,
    ) -> None:
        super().__init__(name, (*sources, sources[0].mask), targets, cost)
        self.function, self.exact, self.absorbing = function, exact, absorbing
        self.inputs = range(len(sources))

    def compute(self, batch: Batch, state: State) -> None:
        values, steps = state.values, len(batch.steps)
        sources = [batch.read(values, i).ravel().view(self.sources[i].dtype) for i in self.inputs]
        results = [np.empty(sources[0].size, lanes.dtype) for lanes in self.targets]
        self.function(*sources, *results)
        inactive = batch.once(_inactive, state) if batch.fixed[-1] else _inactive(batch, state)
        for target, result in enumerate(results):
            bits = result.view(UNSIGNED[result.itemsize])
            if inactive.size:
                bits[inactive] = 0
            batch.write(values, target, bits.reshape(steps, -1, 1))

    def spread(self, batch: Batch, state: State) -> None:
        taints = [any_entry(batch.read(state.taint, i)) for i in self.inputs]
        taint = reduce(np.maximum, taints) * batch.active(state)
        for i in self.inputs if self.absorbing is not None else ():
            if batch.fixed[i] or not state.dry:
                taint *= (taints[i] != 0) | (batch.read(state.values, i) != self.absorbing)
            else:
                taint *= taints[i] != 0
        taint = _whole(np.maximum(taint, batch.read(state.taint, -1)))
        for target in range(len(self.targets)):
            batch.write(state.taint, target, taint)

    def require(self, batch: Batch, state: State, needed: np.ndarray) -> None:
        wanted = reduce(np.logical_or, batch.wanted(needed))
        batch.require(needed, -1, wanted)
        if batch.fixed[-1]:
            wanted = wanted & batch.active(state)
        for i in self.inputs:
            batch.require(needed, i, wanted)


class TestBits(Lanewise):
    """A mask from the bytes of the first source: whether each has the one bit that the second source names."""

    def __init__(self, name: str, target: Lanes, cost: Cost | None) -> None:
        super().__init__(name, (BYTES, BYTES), (target,), _has_bit, cost)

    def spread(self, batch: Batch, state: State) -> None:
        taint = batch.read(state.taint, 0)
        batch.write(state.taint, 0, _whole(taint * (taint & batch.read(state.values, 1) != 0)))


def _has_bit(data: np.ndarray, bit: np.ndarray, out: np.ndarray) -> None:
    np.not_equal(data & bit, 0, out)


class Choice(Operation):
    """Each lane comes from the first source where the mask is set, else from the second."""

    masked = moves = True

    def __init__(self, name: str, lanes: Lanes, cost: Cost | None) -> None:
        super().__init__(name, (lanes, lanes, lanes.mask), (lanes,), cost)

    def move(self, batch: Batch, state: State, plane: np.ndarray, ub_plane: np.ndarray) -> None:
        batch.write(plane, 0, np.where(batch.active(state), batch.read(plane, 0), batch.read(plane, 1)))

    def compute(self, batch: Batch, state: State) -> None:
        self.move(batch, state, state.values, state.data)

    def spread(self, batch: Batch, state: State) -> None:
        first, second = batch.read(state.taint, 0), batch.read(state.taint, 1)
        unknown = state.dry and not batch.fixed[-1]
        taint = np.minimum(first, second) if unknown else np.where(batch.active(state), first, second)
        batch.write(state.taint, 0, np.maximum(taint, batch.read(state.taint, -1)))

    def require(self, batch: Batch, state: State, needed: np.ndarray) -> None:
        wanted = self.targets[0].read(needed, batch.targets[0])
        active = batch.active(state)
        batch.require(needed, 0, wanted & active if batch.fixed[-1] else wanted)
        batch.require(needed, 1, wanted & ~active if batch.fixed[-1] else wanted)
        batch.require(needed, -1, any_entry(wanted))


class Shuffle(Operation):
    """Lane i of the targets, end to end, is lane `picks[i]` of the sources, end to end. -1 clears it.

    `picks` may be a function of the last source, from [step, lane] to [step, lane].
    """

    moves = True

    def __init__(
        self,
        name: str,
        sources: Sequence[Lanes],
        targets: Sequence[Lanes],
        picks: np.ndarray | Callable[[np.ndarray], np.ndarray],
        cost: Cost | None,
    ) -> None:
        super().__init__(name, sources, targets, cost)
        self.picks = picks
        self.inputs = range(len(sources) - callable(picks))
        self.masked = callable(picks) and sources[-1].dtype == bool

    def _picks(self, batch: Batch, state: State) -> np.ndarray:
        return self.picks(batch.read(state.values, -1)[:, :, 0]) if callable(self.picks) else self.picks[None]

    def _picked(self, batch: Batch, state: State, plane: np.ndarray) -> np.ndarray:
        sources = [batch.read(plane, i) for i in self.inputs]
        joined = np.concatenate([*sources, np.zeros_like(sources[0][:, :1])], axis=1)
        picks = self._picks(batch, state)
        return (
            joined.take(picks[0], 1) if len(picks) == 1 else np.take_along_axis(joined, picks[:, :, None], 1)
        )

    def _write(self, batch: Batch, plane: np.ndarray, lanes: np.ndarray) -> None:
        count = self.targets[0].count
        for target in range(len(self.targets)):
            batch.write(plane, target, lanes[:, target * count : (target + 1) * count])

    def move(self, batch: Batch, state: State, plane: np.ndarray, ub_plane: np.ndarray) -> None:
        self._write(batch, plane, self._picked(batch, state, plane))

    def compute(self, batch: Batch, state: State) -> None:
        self.move(batch, state, state.values, state.data)

    def spread(self, batch: Batch, state: State) -> None:
        taint = self._picked(batch, state, state.taint)
        if callable(self.picks):  # an index decides its own lane; a mask may shift any lane
            control = any_entry(batch.read(state.taint, -1))
            taint = np.maximum(taint, _whole(control.max(axis=1, keepdims=True) if self.masked else control))
        self._write(batch, state.taint, taint)

    def require(self, batch: Batch, state: State, needed: np.ndarray) -> None:
        wanted = np.concatenate(batch.wanted(needed), axis=1)
        count = self.sources[0].count
        sources = np.zeros((len(wanted), len(self.inputs) * count + 1, 1), bool)
        if callable(self.picks) and not batch.fixed[-1]:
            sources |= wanted.any(axis=1, keepdims=True)
            batch.require(needed, -1, sources[:, :count] if self.masked else wanted)
        else:
            steps, lanes, _ = np.nonzero(wanted)
            sources[steps, np.broadcast_to(self._picks(batch, state), wanted.shape[:2])[steps, lanes]] = True
        for i in self.inputs:
            batch.require(needed, i, sources[:, i * count : (i + 1) * count])


class Reduction(Operation):
    """The lanes form `groups`. `function(values, active)`, both [group, lane], gives each group `each` results.

    They fill the target from lane 0 on, and the rest is cleared.
    """

    masked = True

    def __init__(
        self,
        name: str,
        source: Lanes,
        target: Lanes,
        groups: int,
        each: int,
        function: Callable[[np.ndarray, np.ndarray], Any],
        cost: Cost | None,
        exact: Callable[[np.ndarray, np.ndarray], Any] | None = None,
    ) -> None:
        super().__init__(name, (source, source.mask), (target._replace(count=groups * each),), cost)
        self.groups, self.each, self.function, self.exact = groups, each, function, exact

    def grouped(self, lanes: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(lanes).reshape(-1, self.sources[0].count // self.groups)

    def compute(self, batch: Batch, state: State) -> None:
        values = self.grouped(batch.read(state.values, 0)).view(self.sources[0].dtype)
        results = np.ascontiguousarray(self.function(values, self.grouped(batch.active(state))))
        batch.write(
            state.values, 0, results.view(UNSIGNED[results.itemsize]).reshape(len(batch.steps), -1, 1)
        )

    def spread(self, batch: Batch, state: State) -> None:
        lanes = any_entry(batch.read(state.taint, 0)) * batch.active(state)
        taint = self.grouped(np.maximum(lanes, batch.read(state.taint, -1))).max(axis=1)
        batch.write(state.taint, 0, _whole(taint).repeat(self.each).reshape(len(batch.steps), -1, 1))

    def require(self, batch: Batch, state: State, needed: np.ndarray) -> None:
        groups = batch.wanted(needed)[0].reshape(-1, self.each).any(axis=1)
        wanted = groups.repeat(self.sources[0].count // self.groups).reshape(len(batch.steps), -1, 1)
        batch.require(needed, -1, wanted)
        batch.require(needed, 0, wanted & batch.active(state) if batch.fixed[-1] else wanted)


class PackBits(Reduction):
    """Some of a mask's bits, eight to a byte."""

    def __init__(self, name: str, source: Lanes, cost: Cost | None) -> None:
        super().__init__(name, source, BYTES, source.count // 8, 1, _packed, cost)

    def spread(self, batch: Batch, state: State) -> None:
        lanes = self.grouped(batch.read(state.taint, 0))
        taint = lanes.max(axis=1, keepdims=True) >> 8 << 8 | _packed(lanes != 0, lanes)
        batch.write(state.taint, 0, taint.reshape(len(batch.steps), -1, 1))


def _packed(bits: np.ndarray, active: np.ndarray) -> np.ndarray:
    return np.packbits(bits, axis=1, bitorder="little")
