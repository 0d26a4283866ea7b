"""The PipeBarriers inside a library function, which matter to a kernel built without automatic sync."""

from enum import Enum, auto
from typing import Any, NamedTuple

from npusim.ascendc.vector.compare import CmpMask
from npusim.machine.core import Core
from npusim.machine.instruction import Instruction
from npusim.machine.ordering import races
from npusim.machine.ordering.history import READ
from npusim.machine.ordering.pipes import V


class First(Enum):
    """Where a function's first barrier stands."""

    NOWHERE = auto()
    AT_THE_START = auto()
    #: The first step reads the sources unprotected; dst and the scratch count as written later.
    AFTER_READING = auto()


class Barriers(NamedTuple):
    first: First
    at_the_end: bool = True
    #: Its memory function passes values through the compare mask register.
    selects: bool = False


def execute(core: Core, instruction: Instruction, barriers: Barriers, *scalars: Any) -> None:
    """Run a library function as one instruction, with the order that its own barriers give."""
    if barriers.selects and not core.soc.register_based:
        core.registers.compare_mask = CmpMask.lost(f"which {instruction.name} overwrote")
    if core.device.auto_sync or core.soc.vector_in_order:
        core.execute(instruction, scalars)
        return
    if barriers.first is First.AFTER_READING:
        _check_sources(core, instruction)
    if barriers.first is not First.NOWHERE:
        core.barrier(V)
    core.execute(instruction, scalars)
    if barriers.at_the_end:
        core.barrier(V)


def _check_sources(core: Core, instruction: Instruction) -> None:
    stamp = (core.issued + 1, instruction.name, core.site())
    for source in instruction.reads:
        track = source.history.track(V, READ)
        for rival in track.rivals:
            if rival.pipe == V:
                races.check(core, stamp, source, track, rival)
