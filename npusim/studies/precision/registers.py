"""Blame inside a vector function: its steps run again, with a float64 value beside each element."""

from collections.abc import Callable
from typing import Any

import numpy as np

from npusim.ascendc.regbase.engine.lanes import WIDTH
from npusim.ascendc.regbase.engine.operations import Lanewise, Reduction
from npusim.ascendc.regbase.engine.schedule import batched, in_order
from npusim.ascendc.regbase.engine.state import State
from npusim.ascendc.regbase.engine.trace import Batch, Trace
from npusim.findings.sites import Site
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F64, U8, bits_of
from npusim.studies.precision.shadow import settled

#: `(site, instruction, chip, from_real, from_precise)` gives the values to go on with. All three arrays are float64:
#: what the chip made of the rounded sources, the exact result from those, and that from the precise sources.
Decide = Callable[[Site, str, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def run_shadowed(trace: Trace, data: np.ndarray, shadow: np.ndarray, poison: int, decide: Decide) -> None:
    """Run a vector function on these bytes of UB and on their shadow."""
    state = State(np.zeros((len(trace.fixed), WIDTH), U8), data, poison, dry=False, fast=False)
    for constant, row in trace.constants.items():
        state.values[row] = np.frombuffer(constant.data, U8)
    plane = np.full(state.values.shape, np.nan)
    for batch in batched(trace) or in_order(trace):
        operation = batch.operation
        operation.compute(batch, state)
        if operation.moves:
            operation.move(batch, state, plane, shadow)
        elif isinstance(operation, Lanewise | Reduction) and operation.exact:
            _isolate(operation, batch, state, plane, decide)


def _isolate(
    operation: Lanewise | Reduction, batch: Batch, state: State, plane: np.ndarray, decide: Decide
) -> None:
    exact: Any = operation.exact
    (target,), steps = operation.targets, len(batch.steps)
    result = (
        np.ascontiguousarray(target.read(state.values, batch.targets[0])[:, :, 0]).view(target.dtype).copy()
    )
    sources = [_source(batch, state, plane, i) for i in range(len(operation.sources) - 1)]
    active = batch.active(state)[:, :, 0]
    if isinstance(operation, Reduction):
        lanes = np.s_[:, :: operation.each]  # an index may follow each value
        sides = [exact(operation.grouped(side), operation.grouped(active)) for side in sources[0]]
        from_real, from_precise = (side.reshape(steps, -1) for side in sides)
    else:
        lanes = np.s_[:, ::1]
        from_real, from_precise = np.empty((2, *result.shape))
        for side, out in enumerate((from_real, from_precise)):
            exact(*(pair[side].reshape(-1) for pair in sources), out.reshape(-1))
            out[~active] = 0
    chip, precise = result[lanes].astype(F64), np.full(result.shape, np.nan)
    sites = [step.site for step in batch.steps]
    for site in dict.fromkeys(sites):
        rows = np.array([each is site for each in sites])
        precise[lanes][rows] = decide(site, operation.name, chip[rows], from_real[rows], from_precise[rows])
    result[lanes] = round_to(precise[lanes], target.dtype)
    batch.write(state.values, 0, bits_of(result)[:, :, None])
    batch.write(plane, 0, precise[:, :, None])


def _source(batch: Batch, state: State, plane: np.ndarray, source: int) -> tuple[np.ndarray, np.ndarray]:
    """As it really is, and precisely."""
    real = np.ascontiguousarray(batch.read(state.values, source)[:, :, 0]).view(
        batch.operation.sources[source].dtype
    )
    return real.astype(F64), settled(real, batch.read(plane, source)[:, :, 0])
