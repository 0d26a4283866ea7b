"""The observer that feeds the time model."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from npusim.findings.sites import Site
from npusim.machine.events import Signal, Sync
from npusim.machine.memory.data_cache import CACHE_LINE
from npusim.machine.memory.gm import GmOperand
from npusim.machine.observer import Observer
from npusim.machine.ordering.pipes import NAMES, S, Token, V
from npusim.timing.estimate import Launch, estimate
from npusim.timing.memory import CoreTraffic, Memory
from npusim.timing.parameters import parameters_of
from npusim.timing.player import Player
from npusim.timing.progress import CHUNK, Progress, Progresses
from npusim.timing.steps import (
    BARRIER,
    COPY,
    DRAIN,
    MEET,
    NO_WORK,
    PROLOGUE,
    SCALAR,
    SIGNAL,
    VECTOR,
    WAIT,
    Step,
    Work,
)
from npusim.timing.timeline import Timeline
from npusim.timing.vector import vector_work

if TYPE_CHECKING:
    from npusim.machine.core import Core
    from npusim.machine.device import Device
    from npusim.machine.instruction import Instruction
    from npusim.machine.memory.local import Buffer

_KNOWN_STEPS = 4096


class _Stream:
    """One block that is running."""

    def __init__(self, progress: Progress, traffic: CoreTraffic, known: dict[Hashable, Step]) -> None:
        self.progress = progress
        self.traffic = traffic
        #: The steps that `progress` does not cover yet.
        self.steps: list[Step] = []
        #: The step of each decoded instruction, by all else that it depends on.
        self.known = known
        self.issued = 0
        #: The flags in flight, by their token's id. Holding the token keeps that id from being used again.
        self.flags: dict[int, tuple[int, Token]] = {}
        self.free_slots: list[int] = []
        #: The line of GM that the scalar pipe touched last.
        self.line: Hashable = None
        #: The SyncAlls reached, and the place of the latest until its wait is counted.
        self.meetings = 0
        self.meeting_at: Site | None = None


class Recorder(Observer):
    """Watches a launch on a chip with timing figures. After it, even after a fault, `timeline` holds the estimate."""

    timeline: Timeline | None = None

    def start_launch(self, device: Device) -> None:
        self.timeline = None
        self._streams: dict[Core, _Stream] = {}
        self._steps: dict[Hashable, Step] = {}
        #: A core that goes on to another block keeps its decoded instructions, and so their steps.
        self._ended: tuple[Core | None, dict[Hashable, Step]] = (None, {})
        self._progresses = Progresses()
        #: For each SyncAll, when the last core so far reached it.
        self._arrivals: list[float] = []
        #: When each signal between cores fires.
        self._signalled: WeakKeyDictionary[Signal, float] = WeakKeyDictionary()
        soc = device.soc
        figures = self._figures = parameters_of(soc)
        at_once = max(1, min(device.block_dim, soc.vector_cores))
        memory = self._memory = Memory(soc, figures, at_once, device.allocations, device.options.warm_l2)
        self._start = Progress(Player(figures))
        self._launch = Launch(soc, figures, memory, device.block_dim, self._start)

    def end_launch(self, device: Device) -> None:
        self._launch.complete &= len(self._launch.cycles) == len(device.cores)
        self.timeline = estimate(self._launch)
        # Keep the estimate alone: the rest holds the launch's tensors.
        self.__dict__ = {"timeline": self.timeline}

    def start_core(self, core: Core) -> None:
        last_core, known = self._ended
        self._streams[core] = _Stream(
            self._start, CoreTraffic(self._memory), known if core is last_core else {}
        )

    def end_core(self, core: Core) -> None:
        if stream := self._streams.pop(core, None):
            self._fold(core, stream)
            self._ended = (core, stream.known)
            if not self._launch.cycles:
                queues = Counter(
                    buffer.name for buffer in core.ub.buffers if buffer.kind == "queue" and buffer.size
                )
                self._launch.single_queues = tuple(name for name, count in queues.items() if count == 1)
            self._launch.add(core.index, stream.progress, stream.traffic.bytes)
            self._launch.complete &= not core.cut_short

    def before(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        stream, pipe = self._streams[core], instruction.pipe
        site = core.site()
        advance, stream.issued = core.issued - stream.issued, core.issued
        route = 0
        if pipe != V:
            operand = _in_gm(instruction)
            if operand and pipe == S:
                line = (operand.holder, operand.address // CACHE_LINE)
                route, stream.line = line != stream.line, line
            elif operand:
                route = stream.traffic.route(operand)
        key = (instruction, site, advance, route, core.tpipe is None)
        step = stream.known.get(key)
        if step is None:
            if len(stream.known) > _KNOWN_STEPS:
                stream.known.clear()
            kind, work = self._work(core, instruction, route)
            step = stream.known[key] = self._step(kind, pipe, instruction.name, site, work, advance)
        stream.steps.append(step)
        if len(stream.steps) >= CHUNK:
            self._fold(core, stream)

    def signal(self, core: Core, pipe: int, token: Token, label: str) -> None:
        stream = self._streams[core]
        slot = stream.free_slots.pop() if stream.free_slots else len(stream.flags)
        stream.flags[id(token)] = (slot, token)
        key = (pipe, label, slot)
        stream.steps.append(self._steps.get(key) or self._keep(key, Step(SIGNAL, pipe, label, slot=slot)))

    def wait(self, core: Core, pipe: int, token: Token, label: str) -> None:
        stream = self._streams[core]
        slot, _ = stream.flags.pop(id(token))
        stream.free_slots.append(slot)
        site = core.site()
        key = (pipe, label, slot, site)
        stream.steps.append(self._steps.get(key) or self._keep(key, Step(WAIT, pipe, label, site, slot=slot)))
        if len(stream.steps) >= CHUNK:
            self._fold(core, stream)

    def barrier(self, core: Core, pipe: int | None) -> None:
        if pipe == V:
            return  # a vector call's start-up includes it
        stream, site = self._streams[core], core.site()
        if pipe is None:
            stream.steps.append(self._step(DRAIN, S, "a barrier on all pipes", site))
        else:
            stream.steps.append(self._step(BARRIER, pipe, f"PipeBarrier on {NAMES[pipe]}", site))
        if len(stream.steps) >= CHUNK:
            self._fold(core, stream)

    def queue(self, core: Core, call: str, buffer: Buffer) -> None:
        site = buffer.changed_at
        key = (call, site)
        self._streams[core].steps.append(
            self._steps.get(key)
            or self._keep(key, Step(SCALAR, S, call, site, Work(self._figures.queue_call)))
        )

    def sync_all(self, core: Core) -> None:
        if stream := self._streams.get(core):
            self._fold(core, stream)
            if stream.meetings == len(self._arrivals):
                self._arrivals.append(0.0)
            self._arrivals[stream.meetings] = max(self._arrivals[stream.meetings], stream.progress.player.end)
            stream.meetings, stream.meeting_at = stream.meetings + 1, core.site()

    def signal_cores(self, core: Core, pipe: int, signal: Signal) -> None:
        if stream := self._streams.get(core):
            self._fold(core, stream)
            player = stream.progress.player
            self._signalled[signal] = max(player.free[S], player.free[pipe], player.done[pipe])

    def wait_cores(self, core: Core, signal: Signal, label: Sync) -> None:
        if stream := self._streams.get(core):
            self._fold(core, stream)
            fires = max(self._signalled[part] for part in signal.parts or (signal,)) + self._figures.sync_all
            if (late := fires - stream.progress.player.free[S]) > 0:
                stream.steps.append(self._step(MEET, S, str(label), core.site(), Work(late)))

    def _work(self, core: Core, instruction: Instruction, route: int) -> tuple[int, Work]:
        figures, operand = self._figures, _in_gm(instruction)
        if instruction.pipe == S and operand:
            cycles = figures.scalar_access + (figures.l2_latency if route else 0)
            return SCALAR, Work(cycles, detail="a new line of GM" if route else "")
        if instruction.pipe == S:
            elements = max((math.prod(out.shape) for out in instruction.writes), default=1)
            return SCALAR, Work(figures.scalar_access * elements)
        if operand:
            return COPY, self._memory.work(operand, route)
        return VECTOR, vector_work(instruction, figures, core.tpipe is not None)

    def _step(
        self, kind: int, pipe: int, name: str, site: Site | None, work: Work = NO_WORK, advance: int = 0
    ) -> Step:
        key = (kind, pipe, name, site, work, advance)
        return self._steps.get(key) or self._keep(key, Step(kind, pipe, name, site, work, advance))

    def _keep(self, key: Hashable, step: Step) -> Step:
        if len(self._steps) > _KNOWN_STEPS:
            self._steps.clear()
        self._steps[key] = step
        return step

    def _fold(self, core: Core, stream: _Stream) -> None:
        """Play the steps that have gathered, after what came before them but was not known at the time."""
        figures, before = self._figures, []
        if stream.meeting_at:
            late = self._arrivals[stream.meetings - 1] - stream.progress.player.end
            before = [self._step(MEET, S, "SyncAll", stream.meeting_at, Work(late + figures.sync_all))]
        elif stream.steps and stream.progress is self._start:
            cycles = figures.prologue if core.tpipe is None else figures.prologue_with_tpipe
            before = [self._step(SCALAR, S, PROLOGUE, None, Work(cycles, detail="arguments and set-up"))]
        stream.progress = self._progresses.after(stream.progress, (*before, *stream.steps))
        stream.steps, stream.meeting_at = [], None


def _in_gm(instruction: Instruction) -> GmOperand | None:
    for operands in (instruction.writes, instruction.reads):
        if operands and isinstance(operand := operands[0], GmOperand):
            return operand
    return None
