"""What is kept of each thing that a core does: its cost and its place, without its data."""

from dataclasses import dataclass
from typing import NamedTuple

from npusim.findings.sites import Site

# The kinds of step. SCALAR is work of the scalar pipe itself; COPY and VECTOR are issued by it.
SCALAR, COPY, VECTOR, SIGNAL, WAIT, BARRIER, DRAIN, MEET = range(8)
#: The name of the step with which a kernel starts.
PROLOGUE = "prologue"


class Work(NamedTuple):
    """The cycles of one instruction."""

    #: For which it holds its pipe.
    cycles: float
    #: From then until its result can be used.
    latency: float = 0.0
    #: The basic calls that the scalar pipe issues for it.
    calls: int = 1
    #: The parts of `cycles` that go to starting up and to bank conflicts.
    startup: float = 0.0
    conflict: float = 0.0
    detail: str = ""


NO_WORK = Work(0.0)


@dataclass(frozen=True, eq=False, slots=True)
class Step:
    """Equal steps are one object, so that a core's stream is a list of references."""

    kind: int
    pipe: int
    name: str
    site: Site | None = None
    work: Work = NO_WORK
    #: For an instruction: by how much `Core.issued` has risen since the last one.
    advance: int = 0
    #: What a signal and its wait have in common.
    slot: int = 0
