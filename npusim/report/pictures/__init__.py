"""The split over cores, the map of UB and the timeline, as SVG."""

from npusim.errors import InputError
from npusim.host.run import Run
from npusim.report.pictures.split import draw_split
from npusim.report.pictures.timeline import draw_timeline
from npusim.report.pictures.ub import draw_ub


def picture(run: Run, kind: str) -> str:
    """A stand-alone SVG document of a launch's "split", "ub" or "timeline"."""
    if kind not in ("split", "ub", "timeline"):
        raise InputError(f"a picture is of the 'split', 'ub' or 'timeline', not {kind!r}")
    if kind == "timeline":
        if run.timeline is None:
            raise InputError(f"this run of {run.name} has no timeline; run it with timing=True")
        return draw_timeline(run.timeline).document()
    if run.recording is None:
        hint = "take one of its `steps`" if run.steps else "no kernel ran, or `record` was 'none'"
        raise InputError(f"this run of {run.name} has no recording to draw; {hint}")
    return (
        draw_split(run.recording) if kind == "split" else draw_ub(run.recording, run.soc.ub_capacity)
    ).document()
