"""What every command's output shares: JSON, progress, and the exit status."""

import contextlib
import dataclasses
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from typing import Any

import numpy as np

from npusim.numerics.dtypes import is_float


def plain(value: Any) -> Any:
    """`value` as strict JSON holds it. Infinity and NaN become null."""
    if isinstance(value, Enum):
        return value.name
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.astype(np.float64).tolist() if is_float(value.dtype) else value.tolist())
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, type):
        return value.__name__
    if dataclasses.is_dataclass(value):
        return {
            field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value) if field.repr
        }
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else str(value)


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), indent=2))


def show(lines: Iterable[Any]) -> None:
    """Print lines, each a string or a rich Text."""
    from npusim.report.terminal import print_lines

    print_lines(lines)


def quiet_for_json(as_json: bool) -> contextlib.AbstractContextManager[Any]:
    """With --json, what a kernel prints goes to standard error."""
    return contextlib.redirect_stdout(sys.stderr) if as_json else contextlib.nullcontext()


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drop what a kernel prints: it would come once for each of many cases."""
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        yield


@contextlib.contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """A function of (done, total) that draws a bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def exit_status(findings: Iterable[Any], strict: bool) -> int:
    """1 for an error, and with `strict` for a warning too."""
    return int(
        any(finding.severity in (("error", "warning") if strict else ("error",)) for finding in findings)
    )
