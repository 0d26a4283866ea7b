"""Sees how a kernel behaves on one case, and stops a core that would take too long."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from npusim.machine.core import Core
from npusim.machine.device import Device
from npusim.machine.instruction import Instruction
from npusim.machine.memory.gm import GmOperand
from npusim.machine.memory.local import BLOCK
from npusim.machine.observer import Interceptor

FULL_TAIL, SHORT_TAIL, RAGGED_TAIL = "full", "whole blocks", "ends within a block"


@dataclass(slots=True)
class _Copy:
    """One line of the kernel that moves data to or from GM, on one core."""

    times: int = 0
    longest: int = 0
    last: int = 0
    ragged: bool = False


@dataclass(slots=True)
class _Trace:
    copies: dict[Any, _Copy] = field(default_factory=dict)
    spans: set[Any] = field(default_factory=set)
    #: The number of the last instruction that touched a new stretch of GM.
    advanced_at: int = 0
    moved: int = 0
    stored: int = 0
    #: The bytes loaded from each input.
    loaded: dict[str, int] = field(default_factory=lambda: defaultdict(int))


@dataclass
class Behaviour:
    """What was seen, over all the launches of a case."""

    cores_run: int = 0
    instructions: int = 0
    #: The most instructions of one core.
    longest: int = 0
    #: An estimate of the instructions of every core, where only two ran.
    instructions_in_all: int = 0
    cores_in_all: int = 0
    stopped_early: bool = False
    #: It was stopped while it touched no new part of GM.
    stalled: bool = False
    skipped_cores: bool = False
    #: The most tiles of one core: how often its busiest copy ran.
    tiles: int = 0
    #: A core has several rows, say, of several tiles each.
    nested: bool = False
    tails: set[str] = field(default_factory=set)
    #: The longest copy of each line, in elements.
    tile_lengths: set[int] = field(default_factory=set)
    #: The instructions that ran, and the lines of the copies.
    steps: set[Any] = field(default_factory=set)
    #: Anything else that tells one way through the kernel from another.
    features: set[Any] = field(default_factory=set)
    #: If the cores between stored as much as the first, the outputs would not add up.
    uneven: bool = False
    #: If they loaded as much as the first, part of an input would still be unread.
    unread: bool = False
    #: Of the launch that moved the most bytes: its cores, its highest UB address, and its busiest core
    #: against the mean (0 where not every core ran).
    moved: int = -1
    cores: int = 0
    ub_used: int = 0
    imbalance: float = 0.0


class Watch(Interceptor):
    def __init__(self, limit: int, patient: bool) -> None:
        self.seen = Behaviour()
        #: Rises whenever anything happens.
        self.pulse = 0
        self._limit, self._patient = limit, patient
        self._launches = 0

    def start_launch(self, device: Device) -> None:
        self._traces: dict[int, _Trace] = {}
        self._issued: Counter[int] = Counter()
        self._ub_used = 0
        self._launches += 1

    def start_core(self, core: Core) -> None:
        self.pulse += 1
        self._traces[core.index] = _Trace()

    def after(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        self.pulse += 1
        self.seen.steps.add(instruction.name)
        if core.issued > self._limit:
            stalled = core.issued - self._traces[core.index].advanced_at >= self._limit // 2
            if not (stalled and self._patient):
                self.seen.stopped_early = True
                self.seen.stalled |= stalled
                core.stop()

    def end_core(self, core: Core) -> None:
        self.pulse += 1
        self._issued[core.index] = core.issued
        ends = (buffer.end for buffer in core.ub.buffers if buffer.kind != "stack")
        self._ub_used = max(self._ub_used, *ends, 0)

    def end_launch(self, device: Device) -> None:
        seen, traces, cores = self.seen, self._traces, device.block_dim
        seen.cores_run += len(traces)
        seen.cores_in_all += cores
        seen.instructions += self._issued.total()
        seen.longest = max(seen.longest, *self._issued.values(), 0)
        seen.instructions_in_all += self._issued.total() * cores // max(1, len(traces))
        seen.skipped_cores |= len(device.cores) < cores
        use = "every" if cores == device.soc.vector_cores else min(cores, 3)
        seen.features.add((self._launches, "cores", "more" if cores > device.soc.vector_cores else use))
        for role, index in (("first", 0), ("last", cores - 1)):
            if index in traces:
                self._judge_core(role, traces[index])
        if 0 in traces and cores - 1 in traces and not seen.stopped_early:
            first, last = traces[0], traces[cores - 1]
            outputs = sum(item.size for item in device.allocations if item.role == "output")
            seen.uneven |= first.stored * (cores - 1) + last.stored != outputs
            seen.unread |= any(
                first.loaded[item.name] * (cores - 1) + last.loaded[item.name] < item.size
                for item in device.allocations
                if item.role == "input"
            )
            seen.features.add((self._launches, "even", first.moved == last.moved))
        moved = [trace.moved for trace in traces.values()]
        total = sum(moved) * cores // max(1, len(moved))
        if total > seen.moved:
            seen.moved, seen.cores, seen.ub_used = total, cores, self._ub_used
            seen.imbalance = max(moved) * cores / total if total and len(moved) == cores else 0.0

    def gm_access(self, core: Core, operand: GmOperand) -> None:
        trace, holder, size = self._traces[core.index], operand.holder, operand.bursts * operand.length
        key = (core.site(), holder)
        copy = trace.copies.get(key) or trace.copies.setdefault(key, _Copy())
        copy.times += 1
        copy.last, copy.ragged = size, operand.length % BLOCK != 0
        if size > copy.longest:
            copy.longest = size
        trace.moved += size
        if not operand.writing:
            trace.loaded[holder.name] += size
        elif holder.role == "output":
            trace.stored += size
        if (span := (holder, operand.address)) not in trace.spans:
            trace.spans.add(span)
            trace.advanced_at = core.issued

    def _judge_core(self, role: str, trace: _Trace) -> None:
        seen, copies = self.seen, trace.copies.values()
        seen.tile_lengths |= {copy.longest // gm.dtype.itemsize for (_, gm), copy in trace.copies.items()}
        seen.steps |= {(self._launches, site.line, site.call, gm.name) for site, gm in trace.copies}
        if seen.stopped_early or not copies:
            seen.features.add((self._launches, role, "cut" if copies else "idle"))
            return
        main = max(copies, key=lambda copy: (copy.times, copy.longest))
        tail = RAGGED_TAIL if main.ragged else FULL_TAIL if main.last == main.longest else SHORT_TAIL
        if tail != FULL_TAIL or main.times > 1:  # a single tile does not show how long a tile could be
            seen.tails.add(tail)
        seen.tiles = max(seen.tiles, main.times)
        seen.features |= {(self._launches, role, min(main.times, 3)), (self._launches, role, tail)}
        # The loop within a loop, such as the tiles of each row.
        outer = min(copy.times for copy in copies)
        inner = min(main.times // outer, 3)
        seen.features.add((self._launches, "inner", inner, inner > 1 and main.last < main.longest))
        # A reduction hides a wrong tile of a few elements.
        seen.nested |= outer > 1 and inner > 1 and 4 * main.last >= main.longest
