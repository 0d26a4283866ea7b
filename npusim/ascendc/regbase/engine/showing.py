"""The steps of a vector function with their registers, for the stepper."""

import numpy as np

from npusim.ascendc.regbase.engine.accesses import Access
from npusim.ascendc.regbase.engine.interpreter import Interpreter
from npusim.ascendc.regbase.engine.lanes import BITS, BOOL, Lanes
from npusim.ascendc.regbase.engine.operations import Mark
from npusim.ascendc.regbase.engine.state import State
from npusim.ascendc.regbase.engine.trace import Batch
from npusim.machine.composite import InnerStep, RegisterValue
from npusim.numerics.dtypes import U8, UNSIGNED


def inner_steps(interpreter: Interpreter, most: int, fault: int | None) -> list[InnerStep]:
    """The first `most` steps, and as many up to step `fault`."""
    trace = interpreter.trace
    visible = trace.visible()
    up_to_fault = 0 if fault is None else int(np.searchsorted(visible, fault, "right"))
    positions = sorted({*range(min(most, up_to_fault or len(visible))), *range(up_to_fault)[-most:]})
    if not positions:
        return []
    state = interpreter.run(visible[positions[-1]] + 1)
    return [_shown(Batch(trace, (visible[i],)), state, i + 1, len(visible)) for i in positions]


def _shown(batch: Batch, state: State, position: int, total: int) -> InnerStep:
    operation, step = batch.operation, batch.steps[0]
    operands = list(zip(operation.sources, batch.sources, strict=True))
    written = operation.written if isinstance(operation, Mark) else 0
    results = operands[:written] + list(zip(operation.targets, batch.targets, strict=True))
    sources, registers = operands[written:], []
    if operation.masked:
        lanes, rows = sources.pop()
        governed = (sources + results)[0][0].mask if lanes == BITS else lanes
        registers.append(_register("mask", False, governed, rows, state))
    for role, writes, group in (("src", False, sources), ("dst", True, results)):
        registers += [
            _register(f"{role}{i}" if len(group) > 1 else role, writes, lanes, rows, state)
            for i, (lanes, rows) in enumerate(group)
        ]
    shown = InnerStep(operation.name, step.site, position, total, tuple(registers))
    if isinstance(operation, Access):
        places, moved = operation.reach(batch, state)
        if moved.any():
            span = (int(places[moved].min()), int(places[moved].max()) + 1)
            return shown._replace(buffer=batch.buffer, span=span, stores=operation.stores)
    return shown


def _register(role: str, writes: bool, lanes: Lanes, rows: list, state: State) -> RegisterValue:
    is_mask, values, undefined = lanes.dtype == BOOL, None, None
    dtype = UNSIGNED[lanes.dtype.itemsize] if is_mask or lanes.dtype.names else lanes.dtype
    if not state.dry:
        values = lanes.read(state.values, rows).flatten().view(dtype)
        undefined = lanes.read(state.taint, rows).astype(U8).ravel()
    return RegisterValue(role, writes, dtype, values, undefined, lanes.count, is_mask)
