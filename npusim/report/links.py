"""Which step of the stepper is behind each bar of the timeline."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from npusim.recording.data import Step, Walk
from npusim.timing.timeline import Span, Timeline, Wait

#: The steps that have a span on S: the scalar pipe runs them or issues them, in program order.
_CALLS = ("instruction", "queue")


def steps_of_bars(timeline: Timeline, walk: Walk) -> dict[Span | Wait, int]:
    """The position in `walk` of each span and wait whose step was recorded. Both are of one core."""
    scalar = timeline.spans.get("S", ())
    instructions = {step.number: step for step in walk.steps if step.kind == "instruction"}
    found: dict[Span | Wait, Step | None] = {
        span: instructions.get(span.number) for spans in timeline.spans.values() for span in spans
    }
    leading: dict[int, list[Step]] = {}
    for stretch in _stretches(walk):
        leading |= _aligned(stretch, scalar)
    for index, span in enumerate(scalar):
        if steps := leading.get(index):
            found[span] = steps[-1] if steps[-1].kind in _CALLS else None
    for wait in timeline.waits:
        at_line = [step for step in leading.get(wait.after, ()) if step.place == (wait.file, wait.line)]
        named = [step for step in at_line if wait.reason.startswith(step.name)]
        found[wait] = named[0] if named else at_line[-1] if at_line else None
    if scalar and walk.steps and not scalar[0].file:  # the prologue
        found[scalar[0]] = walk.steps[0] if walk.steps[0].position == 1 else None
    return {bar: step.position for bar, step in found.items() if step}


def _stretches(walk: Walk) -> Iterator[list[Step]]:
    """The walk's steps, cut wherever some were not recorded."""
    steps = [step for step in walk.steps if step.kind != "finding"]
    cuts = [at for at in range(1, len(steps)) if steps[at].position > steps[at - 1].position + 1]
    return (steps[first:end] for first, end in pairwise([0, *cuts, len(steps)]) if first < end)


def _aligned(stretch: list[Step], scalar: Sequence[Span]) -> dict[int, list[Step]]:
    """By the index of a span on S: the steps since the call before it, up to its own."""
    groups: list[list[Step]] = [[]]
    for step in stretch:
        groups[-1].append(step)
        if step.kind in _CALLS:
            groups.append([])
    if stretch[0].position == 1:
        return dict(enumerate(groups, 1))  # after the prologue
    indices = {span.number: index for index, span in enumerate(scalar) if span.number}
    for turn, group in enumerate(groups[:-1]):
        if group[-1].number in indices:
            return dict(enumerate(groups, indices[group[-1].number] - turn))
    return {}
