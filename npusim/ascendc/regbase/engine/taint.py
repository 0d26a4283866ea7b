"""Follows undefined bytes through a vector function, from UB's own bookkeeping and back to it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from npusim.ascendc.regbase.engine.accesses import own_row
from npusim.ascendc.regbase.engine.lanes import WIDTH
from npusim.ascendc.regbase.engine.state import ALL_BITS, TAINT, State, taint_from
from npusim.ascendc.regbase.engine.trace import Batch, Constant, Trace
from npusim.machine.memory.local import LocalMemory
from npusim.machine.memory.operand import Origin


def ub_taint(ub: LocalMemory, ranges: Iterable[tuple[int, int]]) -> np.ndarray:
    """The taint plane of UB. Only `ranges` are filled in."""
    plane = np.zeros(ub.size, TAINT)
    for start, end in ranges:
        bits = ub.undefined[start:end]
        plane[start:end] = (ub.origin_index[start:end].astype(TAINT) << 8 | bits) * (bits != 0)
    return plane


def seed_constants(constants: Iterable[tuple[Constant, int]], taint: np.ndarray) -> None:
    rows = np.array([row for constant, row in constants if constant.origin], int)
    taint[rows] = taint_from(rows[:, None]) | ALL_BITS


def track(trace: Trace, batches: Sequence[Batch], state: State, ub: LocalMemory, anywhere: bool) -> None:
    """Update UB's undefined bytes. `anywhere`: a store may have left its buffer."""
    ranges = [(0, ub.size)] if anywhere else [(buffer.address, buffer.end) for buffer in trace.buffers]
    before = ub_taint(ub, ranges)
    state.taint, state.ub_taint = np.zeros((len(trace.fixed), WIDTH), TAINT), before.copy()
    seed_constants(trace.constants.items(), state.taint)
    for batch in batches:
        batch.operation.spread(batch, state)
    changed = np.flatnonzero(state.ub_taint != before)
    taint = state.ub_taint[changed]
    del state.taint, state.ub_taint
    if (spoilt := changed[taint != 0]).size:
        causes, which = np.unique(taint[taint != 0] >> 8, return_inverse=True)
        span = (int(spoilt[0]), int(spoilt[-1]) + 1)
        indices = [ub.note_undefined(span, origin_of(int(cause) << 8, trace, ub)) for cause in causes]
        ub.origin_index[spoilt] = np.array(indices)[which]
    ub.undefined[changed] = taint & ALL_BITS


def origin_of(taint: int, trace: Trace, ub: LocalMemory) -> Origin:
    if (own := own_row(taint)) is None:
        return ub.origins[(taint >> 8) - 1]
    row, outside = own
    step = trace.steps[bisect_right(trace.steps, row, key=lambda step: step.result) - 1]
    if not (step.place and step.result <= row < step.result + step.operation.result_rows):
        return next(
            constant.origin for constant, at in trace.constants.items() if at == row and constant.origin
        )
    name, label = step.operation.name, step.place.buffer.label
    if outside:
        return Origin(f"lanes that {name} read from outside {label}", step.site)
    return Origin(f"UB that {name} read but nothing had written: part of {label}", step.site)
