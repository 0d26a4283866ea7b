"""Sorts the steps of a trace into batches, so that many rounds of a loop share each NumPy call."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise

import numpy as np

from npusim.ascendc.regbase.engine.accesses import Store
from npusim.ascendc.regbase.engine.operations import Mark
from npusim.ascendc.regbase.engine.trace import Batch, Trace


def in_order(trace: Trace, start: int = 0, stop: int | None = None) -> Iterator[Batch]:
    """Plain interpretation: one step after another."""
    for number in range(start, len(trace.steps) if stop is None else stop):
        if not isinstance(trace.steps[number].operation, Mark):
            yield Batch(trace, (number,))


def batched(trace: Trace) -> list[Batch] | None:
    """Each step as early as its registers and the bytes of UB allow. None if two of the buffers overlap.

    The result is that of program order, provided that no store leaves its buffer.
    """
    buffers = sorted(trace.buffers, key=lambda buffer: buffer.address)
    if any(first.end > second.address for first, second in pairwise(buffers)):
        return None
    written = {step.place.buffer for step in trace.steps if step.place and isinstance(step.operation, Store)}
    # For each byte of those buffers: the latest level that has stored to it, and that has loaded or stored it.
    stored_at = {buffer: np.zeros(buffer.size, np.int32) for buffer in written}
    used_at = {buffer: np.zeros(buffer.size, np.int32) for buffer in written}
    levels = [0] * len(trace.fixed)
    groups: defaultdict[tuple[int, Hashable], list[int]] = defaultdict(list)
    for number, (operation, _, operands, result, place) in enumerate(trace.steps):
        if isinstance(operation, Mark):
            continue
        level = 1 + max(map(levels.__getitem__, operands), default=0)
        if place and (buffer := place.buffer) in written:
            within = slice(max(place.low - buffer.address, 0), max(place.high - buffer.address, 0))
            stored, used = stored_at[buffer][within], used_at[buffer][within]
            if isinstance(operation, Store):
                level = max(level, 1 + int(used.max(initial=0)))
                stored[:] = used[:] = level
            else:
                level = max(level, 1 + int(stored.max(initial=0)))
                np.maximum(used, level, out=used)
        levels[result : result + operation.result_rows] = [level] * operation.result_rows
        fixed = tuple(map(trace.fixed.__getitem__, operands))
        groups[level, (operation, place and place.buffer, fixed)].append(number)
    return [Batch(trace, groups[key]) for key in sorted(groups, key=lambda key: key[0])]
