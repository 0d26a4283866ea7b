"""Races within one core: two accesses to the same bytes, one a write, with no flag or barrier between."""

from __future__ import annotations

from typing import Protocol

from npusim.findings.sites import Site, show
from npusim.machine.memory.local import UbOperand
from npusim.machine.memory.operand import Operand
from npusim.machine.ordering.history import READ, SCALAR_ATOMIC, WRITE, Stamp, Track
from npusim.machine.ordering.pipes import MTE2, MTE3, NAMES, Clocks, S, V, event_name

_QUEUE_FOR = {
    (MTE2, V): "pass the tensor through EnQue and DeQue of a VECIN queue",
    (V, MTE3): "pass the tensor through EnQue and DeQue of a VECOUT queue",
    (MTE2, MTE3): "use a TQueBind(VECIN, VECOUT)",
    (V, MTE2): "take the tensor from a VECIN queue, with FreeTensor and AllocTensor between the two",
    (MTE3, V): "take the tensor from a VECOUT queue, with FreeTensor and AllocTensor between the two",
    (MTE3, MTE2): "use a TQueBind(VECIN, VECOUT)",
}


class Racer(Protocol):
    """What the check needs of its core."""

    clocks: Clocks
    auto_sync: bool

    def order(self, source: int, target: int, why: str) -> None: ...
    def report(self, kind: str, message: str, *, other: Site | None = None) -> None: ...


def check(core: Racer, stamp: Stamp, operand: Operand, track: Track, rival: Track) -> None:
    """`rival` has work that `track`'s pipe has not waited for. Report it if it touches `operand`."""
    if not _conflict(core, stamp, operand, track, rival):
        return
    if _ordered_by_compiler(core, track, rival):
        core.order(rival.pipe, track.pipe, f"{event_name(rival.pipe, track.pipe)} (auto-sync)")
        return
    # Name the latest of all: waiting for that one often covers the others.
    conflicts = [
        (*found, other)
        for other in track.rivals
        if not _ordered_by_compiler(core, track, other)
        and (found := _conflict(core, stamp, operand, track, other))
    ]
    start, end, earlier, latest = max(conflicts, key=lambda conflict: conflict[2][0])
    if latest is rival:
        _report(
            core, operand.describe(start, end), stamp, track, earlier, rival, isinstance(operand, UbOperand)
        )


def _conflict(
    core: Racer, stamp: Stamp, operand: Operand, track: Track, rival: Track
) -> tuple[int, int, Stamp] | None:
    """The first bytes of `operand` on which `rival` may still be at work, and with which instruction."""
    span, accesses = operand.span, rival.settle()
    if not span or not accesses.touches(span[0], span[-1]):
        return None
    waited_for = core.clocks.done[track.pipe][rival.pipe]
    return next((found for found in accesses.within(span) if waited_for < found[2][0] < stamp[0]), None)


def _ordered_by_compiler(core: Racer, track: Track, rival: Track) -> bool:
    return core.auto_sync and S in (track.pipe, rival.pipe) and SCALAR_ATOMIC not in (track.mode, rival.mode)


def _report(
    core: Racer, what: str, stamp: Stamp, track: Track, earlier: Stamp, rival: Track, in_ub: bool
) -> None:
    now, then = (READ if t.mode == READ else WRITE for t in (track, rival))
    if rival.pipe == track.pipe:
        missing = f"PipeBarrier(PIPE_{NAMES[track.pipe]})"
        advice = f"put {missing} between them"
    else:
        event = event_name(rival.pipe, track.pipe)
        missing = f"{event} event"
        advice = f"put SetFlag and WaitFlag of HardEvent.{event} between them"
        if in_ub and (rival.pipe, track.pipe) in _QUEUE_FOR:
            advice += f", or {_QUEUE_FOR[rival.pipe, track.pipe]}"
    core.report(
        "race",
        f"{now} after {then} with no {missing}: {stamp[1]} on {NAMES[track.pipe]} {now}s {what}\n"
        f"{earlier[1]} on {NAMES[rival.pipe]} ({show(earlier[2])}) may still be "
        f"{'reading' if then == READ else 'writing'} them\n{advice}",
        other=earlier[2],
    )
