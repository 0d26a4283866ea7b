"""Plain interpretation on a private copy of UB, for whoever looks at a vector function halfway."""

import numpy as np

from npusim.ascendc.regbase.engine.lanes import WIDTH
from npusim.ascendc.regbase.engine.schedule import in_order
from npusim.ascendc.regbase.engine.state import TAINT, State
from npusim.ascendc.regbase.engine.taint import seed_constants, ub_taint
from npusim.ascendc.regbase.engine.trace import Trace
from npusim.machine.memory.local import LocalMemory
from npusim.numerics.dtypes import U8


class Interpreter:
    """Unless it is `finished`, the trace may still grow between two calls of `run`."""

    def __init__(self, trace: Trace, ub: LocalMemory, poison: int, finished: bool = False) -> None:
        self.trace = trace
        data = np.zeros(ub.size, U8) if ub.data is None else ub.data.copy()
        self.state = State(np.zeros((0, WIDTH), U8), data, poison, dry=ub.data is None, fast=False)
        ranges = [(buffer.address, buffer.end) for buffer in trace.buffers] if finished else [(0, ub.size)]
        self.state.taint, self.state.ub_taint = np.zeros((0, WIDTH), TAINT), ub_taint(ub, ranges)
        self._done = self._constants = 0

    def run(self, stop: int | None = None) -> State:
        """Go on up to step `stop`, or to the end."""
        trace, state = self.trace, self.state
        if len(state.values) < len(trace.fixed):
            state.values, state.taint = (_grown(p, 2 * len(trace.fixed)) for p in (state.values, state.taint))
        new = list(trace.constants.items())[self._constants :]
        for constant, row in new:
            state.values[row] = np.frombuffer(constant.data, U8)
        seed_constants(new, state.taint)
        stop = len(trace.steps) if stop is None else stop
        for batch in in_order(trace, self._done, stop):
            if batch.is_fixed or not state.dry:
                batch.operation.compute(batch, state)
            batch.operation.spread(batch, state)
        self._done, self._constants = max(self._done, stop), len(trace.constants)
        return state


def _grown(plane: np.ndarray, rows: int) -> np.ndarray:
    grown = np.zeros((rows, WIDTH), plane.dtype)
    grown[: len(plane)] = plane
    return grown
