"""The work and the waits of each pipe over time. In the page, timeline.js redraws the ticks and the labels."""

import math
from collections.abc import Mapping

from npusim.report.svg import Canvas
from npusim.report.words import place_text
from npusim.timing.timeline import Span, Timeline, Wait

_PIPE_WORK = {"S": "scalar", "MTE2": "copies GM → UB", "V": "vector", "MTE3": "copies UB → GM"}
_MOST_BARS = 1500
_ROW = 52


def drawn_times(timeline: Timeline) -> tuple[float, float]:
    """The times at the picture's left and right edges."""
    starts = [span.start for spans in timeline.spans.values() for span in spans]
    starts = sorted(starts + [wait.start for wait in timeline.waits])
    ends = [timeline.end_us if timeline.cut_at_us is None else timeline.cut_at_us, *starts[_MOST_BARS:][:1]]
    return timeline.start_us, min(ends)


def draw_timeline(timeline: Timeline, steps: Mapping[Span | Wait, int] | None = None) -> Canvas:
    """For the page, `steps` gives the number of the step behind each bar that has one."""
    canvas = Canvas(f"The work of each pipe on core {timeline.core} over time (an estimate)")
    start, end = drawn_times(timeline)
    scale = 100 / max(end - start, 1e-9)

    def draw(bar: Span | Wait, top: float, height: float, style: str, label: str, tip: str) -> None:
        left, right = (bar.start - start) * scale, (bar.end - start) * scale
        is_wait = isinstance(bar, Wait)
        style += " edged" if right - left > 0.3 and not is_wait else " thin"
        data = {} if steps is None else {"label": label, "number": steps.get(bar)}
        canvas.box(left, right, top, height, f"bar {style}", tip, **data)
        canvas.label(left, right, top + height / 2 + 4, label, style="label" + " soft" * is_wait)

    pipes = [pipe for pipe in _PIPE_WORK if pipe in timeline.spans]
    canvas.y = 18
    for time in _ticks(start, end):
        x = (time - start) * scale
        canvas.rule(x, 16, 20 + _ROW * len(pipes), "tick grid")
        canvas.text(x, 11, f"{time:g} µs", "tick soft " + ("end" if x > 96 else "middle" if x > 3 else ""))
    for pipe in pipes:
        top = canvas.y + 22
        title = f"{pipe} · {_PIPE_WORK[pipe]} · {timeline.busy.get(pipe, 0):.0%} busy"
        canvas.text(0, top - 6, title + " · bottleneck" * (pipe == timeline.bottleneck), "strong pinned")
        for wait in timeline.waits:
            if wait.pipe == pipe and wait.start < end:
                draw(wait, top + 3, 20, "wait", f"waits for {wait.on}", _wait_tip(wait))
        for span in timeline.spans[pipe]:
            if span.start < end:
                if span.done > span.end:
                    canvas.box(
                        (span.end - start) * scale, (span.done - start) * scale, top + 24, 2, f"{pipe} thin"
                    )
                draw(span, top, 26, pipe, span.name, _span_tip(span))
        canvas.y += _ROW
    canvas.y += 6
    cut = f"; drawn up to {end:,.4g} of {timeline.end_us:,.4g} µs" if end < timeline.end_us else ""
    canvas.caption = (
        f"Core {timeline.core}, the busiest. An estimate{cut}. A thin line is a copy still in flight."
    )
    return canvas


def _span_tip(span: Span) -> str:
    parts = (span.name, f"{span.end - span.start:.3g} µs", span.detail, place_text(span.file, span.line))
    return ", ".join(filter(None, parts))


def _wait_tip(wait: Wait) -> str:
    time, place = wait.end - wait.start, place_text(wait.file, wait.line)
    return f"{wait.pipe} waits {time:.3g} µs for {wait.on}: {wait.brief_reason} ({place})"


def _ticks(start: float, end: float) -> list[float]:
    if end <= start:
        return []
    power = 10 ** math.floor(math.log10((end - start) / 10))
    step = next(power * factor for factor in (1, 2, 5, 10) if (end - start) / (power * factor) <= 10)
    return [round(n * step, 9) for n in range(math.ceil(start / step), math.floor(end / step) + 1)]
