"""The result of the time model: plain data, in microseconds from the start of the task."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Span(NamedTuple):
    """One instruction on one pipe. The spans of a pipe never overlap."""

    name: str
    start: float
    #: When the pipe is free for its next instruction.
    end: float
    #: When the result can be used. For a copy that is later than `end`, by the memory's latency.
    done: float
    file: str
    line: int
    #: `Core.issued` at this instruction, also for its issue on S; 0 for other work, such as a queue call.
    number: int = 0
    #: Such as `16384 B from HBM`, or `128 repeats, bank conflict`.
    detail: str = ""


class Wait(NamedTuple):
    """A stretch in which a pipe stood idle because it had to."""

    pipe: str
    start: float
    end: float
    #: The pipe that it waited for, or `other cores`.
    on: str
    #: The call that waited and the one that released it.
    reason: str
    file: str
    line: int
    #: How many of the kernel's spans on S come before the waiting call, in program order.
    after: int = 0

    @property
    def brief_reason(self) -> str:
        """The reason, with its buffer or flag named once. A queue's event is left out: the two pipes tell it."""
        if pair := re.fullmatch(r"(\S+) ((.+?)(?:, \w+_\w+)?), until (\S+) \2", self.reason):
            return f"{pair[1]} {pair[3]}, until its {pair[4]}"
        return self.reason


class Hotspot(NamedTuple):
    """The pipe time that one line took in all, over the whole run of the busiest core."""

    pipe: str
    name: str
    file: str
    line: int
    calls: int
    time_us: float


@dataclass(frozen=True, repr=False)
class Timeline:
    """An estimate of one launch. All but `time_us` and `cores_us` describes the busiest core."""

    #: The whole task, launch included.
    time_us: float
    #: The block index of the busiest core.
    core: int
    #: When that core starts and ends.
    start_us: float
    end_us: float
    #: By pipe: S, V, MTE2, MTE3.
    spans: Mapping[str, tuple[Span, ...]]
    waits: tuple[Wait, ...]
    #: By pipe: the time in which it had work in flight, and that as a share (0 to 1) of the core's time.
    busy_us: Mapping[str, float]
    busy: Mapping[str, float]
    #: A pipe's name, or `HBM`, `L2` or `launch`.
    bottleneck: str
    #: One or two sentences on why, and on what would help.
    explanation: str
    #: Says that this is an estimate, with its measured error and what it leaves out.
    caveat: str
    #: `spans` and `waits` are complete up to this time only. None if they are whole. The totals always are.
    cut_at_us: float | None = None
    #: The costliest lines, costliest first.
    hotspots: tuple[Hotspot, ...] = ()
    #: How long each block that ran took, by block index.
    cores_us: Mapping[int, float] = field(default_factory=dict)
    #: False if a core stopped early: the time is then that of the part that ran.
    complete: bool = True
    #: The kernel's name, for a trace. Set it with `dataclasses.replace`.
    name: str = "kernel"

    def __repr__(self) -> str:
        shares = ", ".join(f"{pipe} {share:.0%}" for pipe, share in self.busy.items())
        return f"<Timeline: about {self.time_us:.4g} us, bound by {self.bottleneck}; busy: {shares}>"
