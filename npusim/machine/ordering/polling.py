"""Cores that wait for each other by reading a flag in GM again and again, as a scalar or through a small load.

Cores run one after another, so a flag may already be up when its reader starts. The first reads of what another
core has just written therefore give the old value, as the device may. Only a core that keeps reading sees the
new one, and counts as having waited. A look or two stay a race, in whatever order the cores run.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import S, Token

if TYPE_CHECKING:
    from npusim.machine.core import Core
    from npusim.machine.memory.gm import GmOperand
    from npusim.machine.memory.operand import Operand

#: Reads of one place, with nothing else going on: from which on they are a wait; at which the other cores get
#: a turn although no flag has changed; and after which the wait is taken to be endless.
_WAITING, _SECOND_CHANCE, _PATIENCE = 8, 256, 20_000
#: A store of at most this many bytes may be raising a flag.
FLAG_SIZE = 64
#: A load of at most this many bytes may be looking at flags, such as one for each core.
LOOK_SIZE = 4096


@dataclass
class Flag:
    """A small store of this epoch: the bytes that it replaced, and what each writer had finished by then."""

    before: np.ndarray
    start: int
    writers: dict[int, Token]


@dataclass
class Polls:
    """One core's run of reads with no work between them."""

    #: For each place: how many places had been read at its last read, and its reads since the last new one.
    reads: dict[Hashable, tuple[int, int]] = field(default_factory=dict)
    #: What the run's loads are to show instead of new flags, by UB address.
    stale: dict[int, np.ndarray] = field(default_factory=dict)
    #: The core's instruction count if it has done nothing but read since.
    idle: int = -1
    #: The device's count of flags when this core last gave way.
    flags_seen: int = -1

    def count(self, place: Hashable, issued: int) -> int:
        """Note a read. A loop that still comes to new places is not waiting, so its counts start again."""
        if self.idle != issued:
            self.reads.clear()
            self.stale.clear()
        self.idle = issued + 1
        places, times = self.reads.setdefault(place, (0, 0))
        times = times + 1 if places == len(self.reads) else 1
        self.reads[place] = (len(self.reads), times)
        return times


def note_store(core: Core, operand: GmOperand, pipe: int) -> None:
    """Remember what a small store on `pipe` is about to replace."""
    allocation, epoch = operand.holder, core.device.epoch
    start, end = operand.span
    assert allocation.bytes is not None
    epoch.flags_raised += 1
    earlier = next((flag for _, _, flag in allocation.flags.within(operand.span)), None)
    if earlier is None or earlier.start != start or len(earlier.before) != end - start:
        if allocation.undefined.touches(start, end):
            return
        earlier = Flag(allocation.bytes[start:end].copy(), start, {})
        allocation.flags.assign(start, end, earlier)
    finished = earlier.writers[core.index] = core.clocks.signal(pipe, core.issued + 1)
    finished[S] = core.issued + 1  # the scalar pipe issued the store, after its own earlier work


def before_read(core: Core, operand: GmOperand) -> np.ndarray | None:
    """Let other cores run if this read is a wait. Returns the old bytes if it is not yet to see a new flag."""
    allocation, polls, epoch = operand.holder, core.polls, core.device.epoch
    if core.dry or not operand.inside:
        return None
    times = polls.count((allocation, operand.address), core.issued)
    if times < _WAITING:
        return _old_bytes(core, operand) if allocation.flags else None
    if times > _PATIENCE:
        core.fail(
            "deadlock",
            f"this core keeps reading {operand.describe(*operand.span)}, and no other core will change them\n"
            "check that the core that raises this flag is launched and reaches its store",
        )
    news = polls.flags_seen != epoch.flags_raised or times == _SECOND_CHANCE
    if news and allocation.role != "input" and not _unseen(core, operand):
        polls.flags_seen = epoch.flags_raised
        core.device.give_way(core)
    for *_, writers in _unseen(core, operand):
        epoch.hear(core, writers, operand)
    return None


def before_load(core: Core, operand: GmOperand, address: int) -> None:
    """`before_read`, for a load to `address` in UB. Only a scalar read of the copy gets the old bytes."""
    stale = before_read(core, operand)
    if stale is None:
        core.polls.stale.pop(address, None)
    else:
        core.polls.stale[address] = stale


def read_in_ub(core: Core, operand: Operand, value: Any) -> Any:
    """What a scalar read of UB gives, when it has just been issued as part of a run of reads."""
    core.polls.count(operand.address, core.issued - 1)
    for address, stale in core.polls.stale.items():
        start, end = operand.span[0] - address, operand.span[1] - address
        if start >= 0 and end <= len(stale) and type(value) is not Unknown:
            return stale[start:end].view(operand.dtype)[0]
    return value


def _unseen(core: Core, operand: GmOperand) -> list[tuple[int, int, Flag, dict[int, Token]]]:
    """The flags within `operand` that have writers for which this core has not waited, with those writers."""
    seen, found = core.device.epoch.seen(core.index, core.issued), []
    for start, end, flag in operand.holder.flags.within(operand.span):
        writers = {
            writer: token
            for writer, token in flag.writers.items()
            if writer != core.index and any(last > seen.get((writer, p), 0) for p, last in enumerate(token))
        }
        if writers:
            found.append((start, end, flag, writers))
    return found


def _old_bytes(core: Core, operand: GmOperand) -> np.ndarray | None:
    unseen = _unseen(core, operand)
    if not unseen:
        return None
    old, base = operand.load().copy(), operand.address
    for start, end, flag, _ in unseen:
        old[start - base : end - base] = flag.before[start - flag.start : end - flag.start]
    return old
