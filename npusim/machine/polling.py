"""Cores that wait for each other by reading one GM scalar again and again.

Cores run one after another, so a flag may already be up when its reader starts. A first read of what another
core has just written therefore gives the old value, as the device may. Only a read that is repeated sees the
new one, and counts as having waited. A single read stays a race, in whatever order the cores run.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from npusim.machine.core import Core
    from npusim.machine.gm import Allocation, GmOperand

#: Reads of one scalar, with nothing else going on, after which the wait is taken to be endless.
_PATIENCE = 20_000
#: A store of at most this many bytes may be raising a flag.
FLAG_SIZE = 64


@dataclass
class Flag:
    """A small store of this epoch: the bytes that it replaced, and each writer's last instruction there."""

    before: np.ndarray
    start: int
    writers: dict[int, int]


@dataclass
class Polls:
    """One core's run of GM scalar reads with no other instruction between them."""

    reads: dict[tuple[Allocation, int], int] = field(default_factory=dict)
    #: The core's instruction count if it has done nothing but read since.
    idle: int = 0
    #: The device's count of flags when this core last gave way.
    flags_seen: int = -1


def note_store(core: Core, operand: GmOperand) -> None:
    """Remember what a small store is about to replace."""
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
    earlier.writers[core.index] = core.issued + 1


def before_read(core: Core, operand: GmOperand) -> np.ndarray | None:
    """Let other cores run if this read repeats one. Returns the old bytes if it is not yet to see a new flag."""
    allocation, polls, epoch = operand.holder, core.polls, core.device.epoch
    if core.dry or not operand.inside:
        return None
    if polls.idle != core.issued:
        polls.reads.clear()
    polls.idle = core.issued + 1
    key = (allocation, operand.address)
    polls.reads[key] = times = polls.reads.get(key, 0) + 1
    if times > 2 and polls.flags_seen != epoch.flags_raised and allocation.role != "input":
        polls.flags_seen = epoch.flags_raised
        core.device.give_way(core)
    if times > _PATIENCE:
        core.fail(
            "deadlock",
            f"this core keeps reading {operand.describe(*operand.span)}, and no other core will change them\n"
            "check that the core that raises this flag is launched and reaches its store",
        )
    for start, end, flag in allocation.flags.within(operand.span):
        unseen = {
            w: n
            for w, n in flag.writers.items()
            if w != core.index and not epoch.has_seen(core.index, core.issued, w, n)
        }
        if unseen and times > 1:
            epoch.hear(core, unseen, operand)
        elif unseen and (start, end) == operand.span:
            return flag.before[start - flag.start : end - flag.start]
    return None
