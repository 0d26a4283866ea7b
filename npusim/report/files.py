"""Reports and traces as files, each written whole or not at all."""

import json
import os
from collections.abc import Iterable, Sequence

from npusim.errors import InputError
from npusim.findings.log import Finding
from npusim.formats.atomic import whole_file
from npusim.host.run import Run


def save_report(
    runs: Run | Iterable[Run],
    path: str | os.PathLike[str],
    title: str | None = None,
    *,
    strict: bool = False,
    failure: str | None = None,
    findings: Sequence[Finding] | None = None,
) -> None:
    """Write one HTML file that works offline, for a run or several. With `strict`, a warning fails a run.

    A program can fail outside its launches: `failure` says why it did, and `findings` replaces the runs' own.
    """
    from npusim.report.page import report_html

    page = report_html(_several(runs), title, strict=strict, failure=failure, findings=findings)
    with whole_file(path, "w") as file:
        file.write(page)


def save_trace(runs: Run | Iterable[Run], path: str | os.PathLike[str]) -> None:
    """Write the launches of a run or several, end to end, as Chrome trace JSON."""
    from npusim.timing import chrome_trace

    launches = [launch for run in _several(runs) for launch in run.steps or [run]]
    if untimed := [launch.name for launch in launches if not launch.options.timing]:
        raise InputError(f"this run of {untimed[0]} has no timeline to trace; run it with timing=True")
    trace = chrome_trace([launch.timeline for launch in launches if launch.timeline])
    with whole_file(path, "w") as file:
        json.dump(trace, file)


def _several(runs: Run | Iterable[Run]) -> list[Run]:
    return list(runs) if isinstance(runs, Iterable) else [runs]
