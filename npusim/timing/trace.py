"""Timelines in the Chrome trace format, which Perfetto opens."""

from collections.abc import Iterable, Iterator
from typing import Any

from npusim.timing.timeline import Timeline

Event = dict[str, Any]

_TRACKS = ("task", "S", "V", "MTE2", "MTE3")


def chrome_trace(timelines: Timeline | Iterable[Timeline]) -> dict[str, Any]:
    """One trace of several launches, laid end to end. Write it out with `json.dump`."""
    launches = [timelines] if isinstance(timelines, Timeline) else list(timelines)
    events = [_about("process_name", 0, name="busiest core (estimate)")]
    for track, name in enumerate(_TRACKS):
        events += [
            _about("thread_name", track, name=name),
            _about("thread_sort_index", track, sort_index=track),
        ]
    offset = 0.0
    for timeline in launches:
        events += _events(timeline, offset)
        offset += timeline.time_us
    caveats = dict.fromkeys(timeline.caveat for timeline in launches)
    return {"traceEvents": events, "displayTimeUnit": "ns", "otherData": {"caveat": "\n".join(caveats)}}


def _about(what: str, track: int, **args: Any) -> Event:
    return {"ph": "M", "name": what, "pid": 1, "tid": track + 1, "args": args}


def _events(timeline: Timeline, offset: float) -> Iterator[Event]:
    def event(track: str, category: str, name: str, start: float, end: float, **args: Any) -> Event:
        # Viewers count whole nanoseconds. Rounding both ends keeps neighbours from overlapping there.
        first, last = round((offset + start) * 1000), round((offset + end) * 1000)
        place = {"pid": 1, "tid": _TRACKS.index(track) + 1, "ts": first / 1000, "dur": (last - first) / 1000}
        return {"ph": "X", "cat": category, "name": name, **place, "args": args}

    summary = {"core": timeline.core, "bottleneck": timeline.bottleneck, "why": timeline.explanation}
    yield event("task", "task", timeline.name, 0, timeline.time_us, **summary, caveat=timeline.caveat)
    if timeline.cut_at_us is not None:
        yield event("task", "cut", "not drawn: too many instructions", timeline.cut_at_us, timeline.time_us)
    for pipe, spans in timeline.spans.items():
        for span in spans:
            args = {"source": f"{span.file}:{span.line}"} if span.file else {}
            if span.detail:
                args["detail"] = span.detail
            if span.done > span.end:
                args["latency_us"] = f"{span.done - span.end:.3f}"
            yield event(pipe, "instruction", span.name, span.start, span.end, **args)
    for wait in timeline.waits:
        args = {"reason": wait.brief_reason, "source": f"{wait.file}:{wait.line}"}
        yield event(wait.pipe, "wait", f"waits for {wait.on}", wait.start, wait.end, **args)
