"""From the cores of a launch to its Timeline: blocks onto cores, the bandwidth floor, and the drawing."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from npusim.chips.soc import Soc
from npusim.findings.sites import locate
from npusim.machine.ordering.pipes import MTE2, MTE3, NAMES, PIPES, S
from npusim.timing import explain
from npusim.timing.memory import Memory, Traffic
from npusim.timing.parameters import Parameters
from npusim.timing.player import Drawing, Player
from npusim.timing.progress import Progress
from npusim.timing.steps import COPY, PROLOGUE, Step
from npusim.timing.timeline import Hotspot, Span, Timeline, Wait

_HOTSPOTS = 20
#: A memory is the bottleneck once it needs this share of the time.
_SATURATED = 0.9


@dataclass
class Launch:
    """The blocks that have ended. One that was left out counts as a twin of the first."""

    soc: Soc
    figures: Parameters
    memory: Memory
    block_dim: int
    busiest: Progress
    busiest_index: int = 0
    complete: bool = True
    #: The first block's queues that have one buffer.
    single_queues: tuple[str, ...] = ()
    cycles: dict[int, float] = field(default_factory=dict)
    traffic: Traffic = field(default_factory=Counter)
    first_traffic: Traffic = field(default_factory=Counter)

    def add(self, index: int, progress: Progress, traffic: Traffic) -> None:
        if not self.cycles or _rank(progress, index) > _rank(self.busiest, self.busiest_index):
            self.busiest, self.busiest_index = progress, index
        self.cycles[index] = progress.player.end
        self.traffic.update(traffic)
        if index == 0:
            self.first_traffic = traffic


def _rank(progress: Progress, index: int) -> tuple[float, float, int]:
    return round(progress.player.end, 3), -round(progress.meeting, 3), -index


def estimate(launch: Launch) -> Timeline:
    figures, clock, busiest = launch.figures, launch.soc.clock_mhz, launch.busiest
    left_out = launch.block_dim - len(launch.cycles) if launch.complete else 0
    launch_us = figures.launch_us + figures.launch_per_core_us * launch.memory.cores if launch.cycles else 0.0
    makespan, start = _schedule(launch, range(launch.block_dim) if left_out else sorted(launch.cycles))
    traffic = launch.traffic + Counter({key: size * left_out for key, size in launch.first_traffic.items()})
    floor, memory, moved = launch.memory.floor(traffic)
    prologue = busiest.totals[key].cycles if (key := (S, PROLOGUE, None)) in busiest.totals else 0.0
    total = max(makespan, prologue + floor)
    scale = total / makespan if makespan else 1.0

    # Only the first steps are at hand. They take the stretch, and stand for the rest.
    plain = busiest.player if busiest.whole else Player(figures).play(busiest.head)
    stretch = _stretch(figures, busiest.head, plain.end * scale) if scale > 1 else 1.0
    start_us = launch_us + start * scale / clock
    drawing = _Drawing(start_us, clock)
    drawn = Player(figures, stretch).play(busiest.head, drawing)
    cycles = busiest.player.end * (scale if stretch > 1 else 1)
    growth = [drawn.busy[pipe] / plain.busy[pipe] if plain.busy[pipe] else 1.0 for pipe in PIPES]
    busy = {NAMES[pipe]: min(cycles, busiest.player.busy[pipe] * growth[pipe]) for pipe in PIPES}
    shares = {pipe: time / cycles if cycles else 0.0 for pipe, time in busy.items()}

    time_us = launch_us + total / clock
    waves = -(-(len(launch.cycles) + left_out) // launch.memory.cores)
    overhead_us = launch_us + waves * prologue / clock + max(0, waves - 1) * figures.wave_us
    if floor and floor >= _SATURATED * (total - prologue) and floor / clock > overhead_us:
        bottleneck, explanation = memory, explain.bandwidth(memory, moved, floor / clock)
    elif overhead_us >= time_us / 2 or (busy["S"] == max(busy.values()) and prologue > busy["S"] / 2):
        bottleneck, explanation = (
            "launch",
            explain.launch(min(overhead_us, time_us), launch.block_dim, launch.soc),
        )
    else:
        bottleneck, explanation = explain.pipe(
            busiest, shares, floor / total, launch.block_dim, launch.soc, launch.single_queues
        )
    cut_at_us = None if busiest.whole else start_us + drawn.free[S] / clock
    return Timeline(
        time_us=time_us,
        core=launch.busiest_index,
        start_us=start_us,
        end_us=min(time_us, start_us + cycles / clock),
        spans={name: tuple(spans) for name, spans in zip(NAMES, drawing.spans, strict=True)},
        waits=tuple(drawing.waits),
        busy_us={pipe: time / clock for pipe, time in busy.items()},
        busy=shares,
        bottleneck=bottleneck,
        explanation=explanation,
        caveat=explain.caveat(figures, launch.soc.family, left_out, launch.complete),
        cut_at_us=cut_at_us,
        hotspots=_hotspots(busiest, stretch, clock),
        cores_us={index: time * scale / clock for index, time in sorted(launch.cycles.items())},
        complete=launch.complete,
    )


def _schedule(launch: Launch, blocks: Sequence[int]) -> tuple[float, float]:
    """Give each block to the core that is free first. Returns the last end, and the busiest block's start."""
    between = launch.figures.wave_us * launch.soc.clock_mhz
    free = [0.0] * launch.memory.cores
    last_end = busiest_start = 0.0
    for index in blocks:
        end = free[0] + launch.cycles[index if index in launch.cycles else 0]
        if index == launch.busiest_index:
            busiest_start = free[0]
        heapq.heapreplace(free, end + between)
        last_end = max(last_end, end)
    return last_end, busiest_start


def _stretch(figures: Parameters, steps: Sequence[Step], target: float) -> float:
    """The factor on every copy's pipe time with which `steps` take `target` cycles."""
    copying = max(
        sum(s.work.cycles for s in steps if s.kind == COPY and s.pipe == pipe) for pipe in (MTE2, MTE3)
    )
    if not copying:
        return 1.0

    def excess(factor: float) -> float:
        return Player(figures, factor).play(steps).end - target

    # The time is convex and piecewise linear in the factor, so secants from above end in a few steps.
    far, near = 2 * target / copying, target / copying
    far_excess, near_excess = excess(far), excess(near)
    while near_excess > 1e-9 * target and far_excess > near_excess:
        far, near = near, near - near_excess * (far - near) / (far_excess - near_excess)
        far_excess, near_excess = near_excess, excess(near)
    return max(1.0, near)


def _hotspots(progress: Progress, stretch: float, clock: int) -> tuple[Hotspot, ...]:
    calls, cycles = Counter[tuple[str, str, str, int]](), dict[tuple[str, str, str, int], float]()
    for (pipe, name, site), total in progress.totals.items():
        if site:
            key = (NAMES[pipe], name, *locate(site))
            calls[key] += total.calls
            cycles[key] = cycles.get(key, 0) + total.cycles * (stretch if pipe in (MTE2, MTE3) else 1)
    costliest = heapq.nlargest(_HOTSPOTS, cycles, key=cycles.__getitem__)
    return tuple(Hotspot(*key, calls[key], cycles[key] / clock) for key in costliest)


class _Drawing(Drawing):
    def __init__(self, start_us: float, clock: int) -> None:
        self.spans: list[list[Span]] = [[] for _ in PIPES]
        self.waits: list[Wait] = []
        self._start_us, self._clock = start_us, clock
        self._number = 0
        self._places: dict[Step, tuple[str, int]] = {}

    def work(self, step: Step, pipe: int, start: float, end: float, done: float) -> None:
        own = pipe == step.pipe
        self._number += step.advance if pipe == S else 0  # S issues every instruction, or runs it
        self.spans[pipe].append(
            Span(
                step.name if own else f"issue {step.name}",
                self._us(start),
                self._us(end),
                self._us(done),
                *self._place(step),
                self._number if step.advance else 0,
                step.work.detail if own else "",
            )
        )

    def idle(self, step: Step, pipe: int, start: float, end: float, on: int | None, reason: str) -> None:
        waited_for = "other cores" if on is None else NAMES[on]
        times, after = (self._us(start), self._us(end)), len(self.spans[S])
        self.waits.append(Wait(NAMES[pipe], *times, waited_for, reason, *self._place(step), after))

    def _us(self, cycles: float) -> float:
        return self._start_us + cycles / self._clock

    def _place(self, step: Step) -> tuple[str, int]:
        if step not in self._places:
            self._places[step] = locate(step.site) if step.site else ("", 0)
        return self._places[step]
