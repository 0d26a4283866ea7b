"""Reports and traces as files, each written whole or not at all."""

import json
import os
from collections.abc import Iterable

from npusim.errors import InputError
from npusim.formats.atomic import whole_file
from npusim.host.run import Run


def save_report(runs: Run | Iterable[Run], path: str | os.PathLike[str], title: str | None = None) -> None:
    """Write one HTML file that works offline, for a run or several. It opens at the first fault."""
    from npusim.report.page import report_html

    page = report_html(_several(runs), title)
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
