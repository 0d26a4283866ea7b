"""When the source and the destination of a vector instruction may share bytes."""

from enum import IntEnum

import numpy as np

from npusim.ascendc.decode.lanes import Lanes
from npusim.machine.core import Core
from npusim.machine.memory.local import UbOperand


class Sharing(IntEnum):
    #: None, or lane for lane: the values can be computed in place.
    HARMLESS = 0
    #: Every byte is read before it is written.
    READ_FIRST = 1
    #: A repeat reads what an earlier one wrote, so they must run one by one.
    CHAINED = 2


def judge(
    core: Core, name: str, out: UbOperand, source: UbOperand, role: str, lanes: Lanes, may_chain: bool
) -> Sharing:
    """How `source` shares bytes with `out`. Reports a way that changes the result."""
    if out.span[-1] <= source.span[0] or source.span[-1] <= out.span[0]:
        return Sharing.HARMLESS
    same_start = out.address == source.address
    if same_start and out.offsets is source.offsets is None and out.dtype.itemsize == source.dtype.itemsize:
        return Sharing.HARMLESS
    # For each unit of memory, the first lane that writes it; then, for each lane, who wrote what it reads.
    unit = min(out.dtype.itemsize, source.dtype.itemsize)
    base = min(out.span[0], source.span[0])
    order = np.arange(lanes.total)
    writer = np.full((max(out.span[-1], source.span[-1]) - base) // unit + 1, lanes.total)
    for part in range(out.dtype.itemsize // unit):
        np.minimum.at(writer, (out.addresses() - base) // unit + part, order)
    read = (source.addresses() - base) // unit
    wrote = np.minimum.reduce([writer[read + part] for part in range(source.dtype.itemsize // unit)])
    repeat = np.append(lanes.positions()[0], -1)
    too_early = wrote < order
    chained = too_early & (repeat[wrote] < repeat[:-1])
    same_repeat = (wrote != order) & (repeat[wrote] == repeat[:-1])
    where = f"{name}'s dst and {role} overlap in {source.holder.label}, {abs(out.address - source.address)} B apart"
    if chained.any() and not may_chain:
        lane = int(np.argmax(chained))
        core.report(
            "overlap",
            f"{where}: repeat {repeat[lane]} reads what repeat {repeat[wrote[lane]]} wrote\nuse another buffer for dst",
        )
    elif (too_early & same_repeat).any() and not same_start:
        core.report(
            "overlap",
            f"{where}: within a repeat they must coincide or be disjoint\nuse another buffer for dst",
        )
    elif same_repeat.any() and not (same_start and out.dtype.itemsize < source.dtype.itemsize):
        core.report(
            "portability", f"{where}: the manual wants them to coincide or be disjoint within a repeat"
        )
    return Sharing.CHAINED if chained.any() else Sharing.READ_FIRST
