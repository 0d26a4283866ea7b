"""The HTML report: one file with everything in it, of bounded size."""

import linecache
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from html import escape
from typing import Any

import jinja2
from markupsafe import Markup

from npusim.findings.log import Finding
from npusim.host.run import Run
from npusim.recording.data import Walk
from npusim.report import words
from npusim.report.links import steps_of_bars
from npusim.report.pictures import draw_split, draw_ub
from npusim.report.pictures.timeline import draw_timeline, drawn_times
from npusim.report.stepper import stepper_data
from npusim.report.svg import PAGE_WIDTHS, Canvas, asset, shortened
from npusim.timing import Timeline
from npusim.version import __version__

#: The bytes that all drawn launches may take together. The launches past it get one line each.
BUDGET = 3_600_000
_MOST_ENTRIES = 300
_MOST_FINDINGS = 40
_MOST_ROWS = 6
_SEVERITIES = ("error", "warning", "note")


def report_html(
    runs: Sequence[Run],
    title: str | None = None,
    *,
    strict: bool = False,
    failure: str | None = None,
    findings: Sequence[Finding] | None = None,
) -> str:
    """The page for one run or several, as `save_report` describes it. A chain's steps are listed like runs."""
    alone = runs[0] if len(runs) == 1 else None
    entries = [entry for run in runs for entry in run.sequence or [run]]
    if findings is None:
        findings = [finding for run in runs for finding in run.findings]
    findings = sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))
    single = alone is not None and not alone.sequence
    failed = [run for run in runs if not words.passes(run, strict)]
    several = f"{len(failed)} of {len(runs)} runs failed" if failed else words.counted(len(runs), "run")
    passed, reason = words.verdict(alone, strict) if alone else (not failed, several)
    if failure:
        passed, reason = False, failure
    times = [run.time_us for run in runs if run.time_us is not None and run.complete]
    slowest = max(alone.steps, key=lambda step: step.time_us or 0, default=None) if alone and times else None
    listed = _entries(entries, not single, strict, slowest)
    page = _template("page.html").render(
        title=title or (alone.name if alone else several),
        chips=", ".join(dict.fromkeys(run.soc.name for run in runs)),
        run=alone,
        passed=passed,
        reason=reason,
        time_us=sum(times) if times and len(times) == len(runs) else None,
        findings=findings[:_MOST_FINDINGS],
        more_findings=max(0, len(findings) - _MOST_FINDINGS),
        single=single,
        entries=listed if alone else sorted(listed, key=lambda entry: not entry.get("failed")),
        slowest=slowest,
        total=len(entries),
        version=__version__,
    )
    return page.encode("utf-8", "replace").decode("utf-8")


def notebook_html(run: Run) -> str:
    """The page in a frame of its own, so that it and the notebook cannot restyle each other."""
    return (
        f'<iframe title="npusim report" sandbox="allow-scripts" srcdoc="{escape(report_html([run]))}" '
        'style="width:100%;height:760px;border:1px solid #8884;border-radius:8px"></iframe>'
    )


def _entries(
    entries: Sequence[Any], several: bool, strict: bool, slowest: Run | None
) -> list[dict[str, Any]]:
    """The failed launches are drawn first, while there is room, and then the slowest. The first is open."""
    failed = [isinstance(entry, Run) and not words.passes(entry, strict) for entry in entries]
    by_need = sorted(
        range(len(entries)), key=lambda index: (not failed[index], entries[index] is not slowest)
    )
    listed, room, opened = [], BUDGET, False
    for index in by_need[:_MOST_ENTRIES]:
        run = entries[index]
        if not isinstance(run, Run):
            listed.append({"number": index + 1, "move": str(run)})
            continue
        body = ""
        for walks in (3, 1, 0) if room > 0 else ():
            body = _launch(run, walks, several)
            if len(body.encode("utf-8", "replace")) <= room:
                break
        room -= len(body.encode("utf-8", "replace"))
        entry = {"number": index + 1, "run": run, "failed": failed[index], "open": not opened}
        listed.append(entry | {"body": Markup(body if room >= 0 else "")})
        opened = True
    return sorted(listed, key=lambda entry: entry["number"])


def _launch(run: Run, most_walks: int, one_of_several: bool) -> str:
    recording, timeline = run.recording, run.timeline
    # If there is no room for every walk, the one with the fault comes first.
    walks = sorted(recording.walks, key=lambda walk: walk.fault is None)[:most_walks] if recording else []
    return _template("launch.html").render(
        run=run,
        one_of_several=one_of_several,
        split=recording and recording.splits and _at_each_width(partial(draw_split, recording)),
        ub=recording
        and recording.regions
        and _at_each_width(partial(draw_ub, recording, run.soc.ub_capacity)),
        timeline=timeline,
        drawn=timeline and _timeline(timeline, walks),
        waits=timeline and _longest_waits(timeline),
        stepper=recording and walks and stepper_data(walks, recording.sources),
        at_fault=any(walk.fault is not None for walk in walks),
    )


def _at_each_width(draw: Callable[[int], Canvas]) -> Markup:
    """The style sheet shows the one that fits."""
    return Markup("".join(draw(width).inline() for width in PAGE_WIDTHS))


def _timeline(timeline: Timeline, walks: Sequence[Walk]) -> dict[str, Any]:
    walk = next((walk for walk in walks if walk.core == timeline.core), None)
    canvas = draw_timeline(timeline, steps_of_bars(timeline, walk) if walk else {})
    return {"picture": Markup(canvas.inline()), "caption": canvas.caption, "times": drawn_times(timeline)}


def _longest_waits(timeline: Timeline) -> list[dict[str, Any]]:
    """The waits of one pipe at one line together, with the reason of the longest."""
    groups = defaultdict(list)
    for wait in timeline.waits:
        groups[wait.pipe, wait.on, wait.file, wait.line].append(wait)
    rows: list[dict[str, Any]] = [
        {
            "wait": max(waits, key=lambda wait: wait.end - wait.start),
            "count": len(waits),
            "time_us": sum(wait.end - wait.start for wait in waits),
        }
        for waits in groups.values()
    ]
    return sorted(rows, key=lambda row: -row["time_us"])[:_MOST_ROWS]


def _excerpts(finding: Finding) -> list[dict[str, Any]]:
    """The source around a finding's line, and around the other line that it names."""
    excerpts = []
    places = dict.fromkeys([(finding.file, finding.line), (finding.other_file, finding.other_line)])
    for turn, (file, line) in enumerate(places):
        if file and line:
            lines = dict(enumerate(linecache.getlines(file), 1))
            if not turn and finding.source and lines.get(line, "").strip() != finding.source:
                lines = {line: finding.source}  # the file has changed since the run
            reach = 2 if finding.severity == "error" and not turn else 0 if finding.severity == "note" else 1
            shown = {n: lines[n].rstrip() for n in range(line - reach, line + reach + 1) if n in lines}
            indent = min((len(text) - len(text.lstrip()) for text in shown.values() if text), default=0)
            caption = f"see also {words.place_text(file, line)}" if turn else finding.place
            excerpts.append(
                {"caption": caption, "line": line, "lines": {n: t[indent:] for n, t in shown.items()}}
            )
    return excerpts


def _bounded(value: Any) -> Any:
    """No name or line, however long, can blow up the page."""
    return shortened(value, 1200) if type(value) is str else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: asset(f"{name}.jinja")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_bounded,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        words=words, excerpts=_excerpts, place=words.place_text, asset=lambda name: Markup(asset(name))
    )
    return environment


def _template(name: str) -> jinja2.Template:
    return _environment().get_template(name)
