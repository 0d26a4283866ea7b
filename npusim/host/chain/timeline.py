"""The timelines of a chain's kernels, laid end to end."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Sequence

from npusim.timing.timeline import Span, Timeline, Wait


def end_to_end(name: str, steps: Sequence[tuple[str, Timeline]]) -> Timeline:
    """One timeline for kernels that run one after another. Each stretch shows that kernel's busiest core."""
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    waits: list[Wait] = []
    busy_us: Counter[str] = Counter()
    now, end, cut = 0.0, 0.0, None
    for _, step in steps:
        for pipe, own in step.spans.items():
            spans[pipe] += [s._replace(start=s.start + now, end=s.end + now, done=s.done + now) for s in own]
        waits += [wait._replace(start=wait.start + now, end=wait.end + now) for wait in step.waits]
        busy_us.update(step.busy_us)
        if cut is None and step.cut_at_us is not None:
            cut = now + step.cut_at_us
        now, end = now + step.time_us, now + step.end_us
    start = steps[0][1].start_us
    slowest_name, slowest = max(steps, key=lambda step: step[1].time_us)
    hotspots = (hotspot for _, step in steps for hotspot in step.hotspots)
    return dataclasses.replace(
        slowest,
        name=name,
        time_us=now,
        start_us=start,
        end_us=end,
        spans={pipe: tuple(own) for pipe, own in spans.items()},
        waits=tuple(waits),
        busy_us=dict(busy_us),
        busy={pipe: busy / (end - start) if end > start else 0.0 for pipe, busy in busy_us.items()},
        explanation=f"The slowest kernel is {slowest_name}, with {slowest.time_us:.3g} us. {slowest.explanation}",
        caveat=f"{slowest.caveat} Steps that only move data are left out.",
        cut_at_us=cut,
        hotspots=tuple(sorted(hotspots, key=lambda hotspot: -hotspot.time_us)),
        complete=all(step.complete for _, step in steps),
    )
