"""The observer behind the stepper: the first steps of the first and last core, and every core's last steps."""

from __future__ import annotations

import linecache
import math
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from npusim.findings.log import Finding
from npusim.findings.sites import locate
from npusim.machine.composite import Composite
from npusim.machine.core import Core
from npusim.machine.device import Device
from npusim.machine.events import Sync
from npusim.machine.instruction import Instruction
from npusim.machine.memory.buffers import FREE, PLAIN, Buffer
from npusim.machine.memory.operand import Operand
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering import pipes
from npusim.numerics.dtypes import U8
from npusim.recording.data import SAMPLED_FIRST, SAMPLED_LAST, Access, Recording, Sample, Step, Walk
from npusim.recording.registers import register_step
from npusim.recording.summary import MOST_REGIONS, region_of

FIRST_STEPS = 400
LAST_STEPS: Final = 120
#: Steps kept from the start of a vector function, and before its first fault.
INNER_STEPS = 24
#: Steps kept after the first error, in a run that keeps going.
STEPS_AFTER_FAULT = 40
#: How many finished cores are remembered, in case a check at the launch's end names one.
MOST_TRAILS = 96

#: (kind, name, site or finding, position, states, pipe, what else the kind needs). Most are never looked at.
_Raw = tuple[Any, ...]


@dataclass
class _Values:
    dtype: np.dtype
    before: Sample | None = None
    after: Sample | None = None


class _Trail:
    """What one core has done."""

    def __init__(self, core: Core, at_an_edge: bool) -> None:
        self.buffers = core.ub.buffers
        self.at_an_edge = at_an_edge
        self.count = self.placed = 0
        #: Steps up to this position are kept for good, with their values.
        self.keep_until = FIRST_STEPS if at_an_edge else 0
        self.kept: list[_Raw] = []
        #: The steps after those. Only the last LAST_STEPS count.
        self.latest: list[_Raw] = []
        self.states: list[str] = []

    def add(self, kind: str, name: Any, site: Any, pipe: int | None, rest: Any) -> None:
        if kind != "finding":
            self.count += 1
        steps = self.kept if self.count <= self.keep_until else self.latest
        if steps is self.latest and len(steps) >= 2 * LAST_STEPS:
            del steps[:LAST_STEPS]
        steps.append((kind, name, site, self.count, self.states, pipe, rest))


class Walker:
    """Has the hooks of an Observer. As a compiled class it cannot inherit from one."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._trails: dict[int, _Trail] = {}
        self._findings: list[Finding] = []
        self._seen = 0
        self._fault: Finding | None = None
        #: The call that last raised a flag or waited for one.
        self._flag = ""
        #: The samples of the instruction under way, if it is one whose values are kept.
        self._values: list[_Values] | None = None

    def start_launch(self, device: Device) -> None:
        self._findings = device.log.findings
        self._seen = len(self._findings)

    def start_core(self, core: Core) -> None:
        edges = (core.device.cores[0], core.device.cores[-1])
        self._trails[core.index] = _Trail(core, core.index in edges)

    def before(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        trail = self._trail(core)
        operands = instruction.reads + instruction.writes
        if isinstance(instruction, Composite) and (trail.count < trail.keep_until or instruction.faulty):
            for inner in instruction.inner_steps(INNER_STEPS):
                trail.add("register", inner.name, inner.site, instruction.pipe, (core.issued, inner))
        self._values = None
        if trail.count < trail.keep_until and not core.dry:
            pairs = zip(operands, _dtypes(instruction), strict=True)
            self._values = [_Values(dtype, _sample(operand, dtype)) for operand, dtype in pairs]
        rest = (core.issued, instruction, [operand.span for operand in operands], scalars, self._values)
        trail.add("instruction", instruction.name, core.last_site, instruction.pipe, rest)

    def after(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        if self._values:
            for values, operand in zip(
                self._values[len(instruction.reads) :], instruction.writes, strict=True
            ):
                values.after = _sample(operand, values.dtype)

    def signal(self, core: Core, pipe: int, token: Any, label: Sync) -> None:
        self._flag = label.call
        if self._flag == "SetFlag":
            detail = f"The flag rises once {pipes.NAMES[pipe]} has finished its earlier work."
            self._trail(core).add("sync", label, core.site(), pipe, detail)

    def wait(self, core: Core, pipe: int, token: Any, label: Sync) -> None:
        self._flag = label.call
        if self._flag == "WaitFlag":
            detail = f"Later work on {pipes.NAMES[pipe]} waits for the flag."
            self._trail(core).add("sync", label, core.site(), pipe, detail)

    def barrier(self, core: Core, pipe: int | None) -> None:
        who = "Every pipe" if pipe is None else pipes.NAMES[pipe]
        self._trail(core).add(
            "sync", "PipeBarrier", core.site(), pipe, f"{who} finishes its earlier work first."
        )

    def sync_all(self, core: Core) -> None:
        self._trail(core).add("sync", "SyncAll", core.site(), None, "The core waits for all the others.")

    def queue(self, core: Core, call: str, buffer: Buffer) -> None:
        trail = self._trail(core)
        if buffer.number < len(trail.states):
            trail.states = trail.states.copy()
            trail.states[buffer.number] = buffer.state
        flagged = self._flag == call
        self._flag = ""
        trail.add("queue", call, buffer.changed_at, None, (buffer, buffer.channel.name if flagged else ""))

    def end_core(self, core: Core) -> None:
        trail = self._trail(core)
        faulted = self._fault is not None and self._fault.core == core.index
        if len(self._trails) > MOST_TRAILS and not trail.at_an_edge and not faulted:
            del self._trails[core.index]

    def end_launch(self, device: Device) -> None:
        errors = (f for f in self._findings if f.severity == "error" and f.core in self._trails)
        fault = self._fault or next(errors, None)
        for index, trail in sorted(self._trails.items()):
            own_fault = fault if fault and fault.core == index else None
            if trail.at_an_edge or own_fault:
                self.recording.walks.append(self._walk(index, trail, own_fault))
        files = {step.place[0] for walk in self.recording.walks for step in walk.steps}
        self.recording.sources = {file: linecache.getlines(file) for file in files if file}
        self._trails.clear()

    def _trail(self, core: Core) -> _Trail:
        """The core's trail, brought up to date with what has no hook: new buffers and new findings."""
        trail = self._trails[core.index]
        if len(trail.buffers) != trail.placed:
            for buffer in trail.buffers[trail.placed : MOST_REGIONS]:
                trail.states = [*trail.states, FREE if buffer.kind == "queue" else PLAIN]
                name = {"placed": "LocalTensor", "stack": "PopStackBuffer"}.get(buffer.kind, "InitBuffer")
                trail.add("place", name, buffer.site, None, (buffer, None))
            trail.placed = len(trail.buffers)
        if len(self._findings) != self._seen:
            for finding in self._findings[self._seen :]:
                if finding.core == core.index and finding.severity != "note":
                    self._add_finding(trail, finding)
            self._seen = len(self._findings)
        return trail

    def _add_finding(self, trail: _Trail, finding: Finding) -> None:
        if finding.severity == "error" and self._fault is None:
            self._fault = finding
            trail.kept += trail.latest[-LAST_STEPS:]
            trail.latest.clear()
            trail.keep_until = max(trail.keep_until, trail.count + STEPS_AFTER_FAULT)
        trail.add("finding", "", finding, None, None)

    def _walk(self, core: int, trail: _Trail, fault: Finding | None) -> Walk:
        buffers = trail.buffers[:MOST_REGIONS]
        numbers = {buffer: number for number, buffer in enumerate(buffers)}
        raw = trail.kept + trail.latest[-LAST_STEPS:]
        walk = Walk(
            core, [self._step(step, numbers) for step in raw], trail.count, [*map(region_of, buffers)]
        )
        walk.fault = next((index for index, step in enumerate(raw) if step[2] is fault), None)
        if fault and walk.fault is None:
            _add_late_fault(walk, fault)
        return walk

    def _step(self, raw: _Raw, numbers: dict[Buffer, int]) -> Step:
        kind, name, site, position, states, pipe, rest = raw
        if kind == "finding":
            return _finding_step(site, position, states)
        common = (kind, name, locate(site), position, states, "" if pipe is None else pipes.NAMES[pipe])
        if kind == "sync":
            return Step(*common, 0, rest)
        if kind == "register":
            number, inner = rest
            text, registers = register_step(inner)
            return Step(*common, number, text, registers, numbers.get(inner.buffer))
        if kind != "instruction":
            buffer, event = rest
            return Step(*common, 0, event, (), numbers.get(buffer))
        number, instruction, spans, scalars, values = rest
        operands = (*instruction.reads, *instruction.writes)
        values = values or [*map(_Values, _dtypes(instruction))]
        accesses = tuple(
            _access(operand, index >= len(instruction.reads), spans[index], values[index], numbers)
            for index, operand in enumerate(operands)
        )
        return Step(*common, number, ", ".join(filter(None, map(_scalar_text, scalars))), accesses)


def _finding_step(finding: Finding, position: int, states: Any, remark: str = "") -> Step:
    name, place = f"{finding.severity}[{finding.kind}]", (finding.file or "", finding.line or 0)
    return Step("finding", name, place, position, states, detail=finding.message + remark)


def _add_late_fault(walk: Walk, fault: Finding) -> None:
    """An error that only the whole launch could show goes after the last run of its line."""
    at_line = [index for index, step in enumerate(walk.steps) if step.place == (fault.file, fault.line)]
    walk.fault = at_line[-1] + 1 if at_line else len(walk.steps)
    before = walk.steps[walk.fault - 1] if walk.fault else None
    remark = "\n(Found after the core had stopped. It is shown at the last recorded run of its line.)"
    step = _finding_step(
        fault, before.position if before else 0, before.states if before else [], remark * bool(at_line)
    )
    walk.steps.insert(walk.fault, step)


def _dtypes(instruction: Instruction) -> list[np.dtype]:
    """How to show each operand. A copy's bytes are shown as the elements that it moves."""
    operands, shown = (*instruction.reads, *instruction.writes), instruction.cost.dtype
    if shown is None or instruction.cost.unit not in ("copy_in", "copy_out", "Copy", "scalar"):
        return [operand.dtype for operand in operands]
    return [shown if o.dtype == U8 and o.shape[-1] % shown.itemsize == 0 else o.dtype for o in operands]


def _sample(operand: Operand, dtype: np.dtype) -> Sample:
    scale = dtype.itemsize // operand.dtype.itemsize
    first, last = SAMPLED_FIRST * scale, SAMPLED_LAST * scale

    def ends(array: np.ndarray) -> bytes:
        if array.size <= first + last:
            return array.tobytes()
        flat = array if array.ndim == 1 else array.flat
        return flat[:first].tobytes() + flat[array.size - last :].tobytes()

    defined = operand.is_defined()
    data = ends(operand.load())
    return Sample(data, bytes(len(data)) if defined else ends(operand.taint()))


def _access(operand: Operand, writes: bool, span: Any, values: _Values, numbers: dict[Buffer, int]) -> Access:
    holder = operand.holder
    name, base = (
        (numbers.get(holder, holder.name), holder.address) if isinstance(holder, Buffer) else (holder.name, 0)
    )
    start, end = (span[0] - base, span[-1] - base) if span else (0, 0)
    count = math.prod(operand.shape) * operand.dtype.itemsize // values.dtype.itemsize
    return Access(writes, name, values.dtype, start, end, count, values.before, values.after)


def _scalar_text(scalar: Any) -> str:
    if isinstance(scalar, Unknown):
        return "unknown"
    if isinstance(scalar, np.ndarray):
        return str(scalar.reshape(-1)[0]) if scalar.size == 1 else ""
    return str(scalar) if isinstance(scalar, int | float | np.generic) else ""
