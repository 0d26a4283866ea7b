"""Checks several operators, or all in a tree, each in a process apart from the caller's."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from npusim.errors import InputError
from npusim.findings.tracebacks import exception_finding
from npusim.formats.junit import JUnitTest, write_junit
from npusim.host.additions import with_additions
from npusim.host.catalog import list_operators
from npusim.host.interface import OperatorBase
from npusim.host.loading import load_operator
from npusim.host.parameters import several
from npusim.report.table import aligned
from npusim.studies.check.result import CheckResult, counted
from npusim.studies.check.search import check
from npusim.studies.check.subject import NoTarget, check_arguments
from npusim.studies.workers import ClusterLost, Workers

PASSED, FAILED, GAP, NOT_CHECKED, SKIPPED = "passed", "FAILED", "NOT MODELLED", "NOT CHECKED", "skipped"
_STYLES = {PASSED: "green", FAILED: "red", GAP: "yellow", NOT_CHECKED: "red", SKIPPED: "dim"}

#: An operator at the top level of a Python file. No file is run to find out whether it has one.
_DEFINITION = re.compile(
    rb"^([A-Za-z]\w*) *(?::[^=\n]+)?= *(?:npusim\.)?(Operator|Chain|cpp_operator)\(", re.MULTILINE
)
_WIDEST_REASON = 100


@dataclass
class Checked:
    """What came of one operator."""

    #: As a command line names it.
    operator: str
    result: CheckResult | None = None
    #: Why there is no result, and whether that is only that it lacks the chips or dtypes asked for.
    error: str = ""
    skipped: bool = False
    seconds: float = 0.0

    @property
    def status(self) -> str:
        if self.result is None:
            return SKIPPED if self.skipped else NOT_CHECKED
        kinds = {failure.finding.kind for failure in self.result.failures}
        if kinds:
            return GAP if kinds == {"not-modelled"} else FAILED
        return PASSED if self.result.ok else NOT_CHECKED

    @property
    def reason(self) -> str:
        """One line on why it did not pass, or on its first warning."""
        if self.result is None:
            return self.error.partition("\n")[0]
        for item in (*self.result.failures, *self.result.warnings):
            return str(item.finding).partition("\n")[0]
        return "" if self.result.ok else next(iter(self.result.untested), self.result.summary)

    @property
    def detail(self) -> str:
        return "\n\n".join(map(str, self.result.failures)) if self.result else self.error


@dataclass(repr=False)
class CheckResults:
    """The results of `check_all`, in the order given."""

    operators: list[Checked] = field(default_factory=list)
    interrupted: bool = False

    @property
    def ok(self) -> bool:
        """Every operator that has the chips and dtypes asked for has passed, and there is one."""
        return {item.status for item in self.operators} - {SKIPPED} == {PASSED} and not self.interrupted

    @property
    def counts(self) -> dict[str, int]:
        statuses = [item.status for item in self.operators]
        return {status.lower().replace(" ", "_"): statuses.count(status) for status in _STYLES}

    @property
    def summary(self) -> str:
        counts = ", ".join(
            f"{count} {status.replace('_', ' ')}" for status, count in self.counts.items() if count
        )
        return f"{counted(len(self.operators), 'operator')}: {counts}{'; interrupted' * self.interrupted}"

    def to_dict(self) -> dict[str, Any]:
        operators = [
            (item.result.to_dict() if item.result else {"ok": False})
            | {
                "operator": item.operator,
                "status": item.status.lower().replace(" ", "_"),
                "reason": item.reason,
                "seconds": round(item.seconds, 3),
            }
            for item in self.operators
        ]
        return {"ok": self.ok, **self.counts, "interrupted": self.interrupted, "operators": operators}

    def write_junit(self, path: str | os.PathLike[str]) -> None:
        """A test for each operator."""
        verdicts: dict[str, Any] = {PASSED: "passed", SKIPPED: "skipped"}
        tests = [
            JUnitTest(
                "check",
                item.operator,
                verdicts.get(item.status, "failed"),
                item.seconds,
                item.reason,
                item.detail,
            )
            for item in self.operators
        ]
        write_junit(path, "npusim check", tests)

    def lines(self) -> Iterator[tuple[str, str]]:
        """The report, each line with its style on a terminal: the faults in full, then the table."""
        for item in self.operators:
            if item.status not in (PASSED, SKIPPED) and item.detail:
                yield f"== {item.operator}", "bold"
                for failure in item.result.failures if item.result else ():
                    yield from (*failure.lines(), ("", ""))
                if item.error:
                    yield f"{item.error}\n", ""
        header = ("operator", "verdict", "cases", "faults", "warnings", "values", "")
        styles = ["dim", *(_STYLES[item.status] for item in self.operators)]
        table = aligned([header, *map(_row, self.operators)], right=(2, 3, 4))
        yield from ((line.plain, style) for line, style in zip(table, styles, strict=True))
        yield "", ""
        yield self.summary, "bold green" if self.ok else "bold red"

    def __str__(self) -> str:
        return "\n".join(text for text, _ in self.lines())

    def __repr__(self) -> str:
        return f"<CheckResults {self.summary}>"


def _row(item: Checked) -> tuple[str, ...]:
    found, reason = item.result, item.reason
    counts = (
        [f"{n:,}" for n in (found.cases, len(found.failures), len(found.warnings))] if found else ["-"] * 3
    )
    values = "-" if not found or not found.cases else "compared" if found.compared else "not compared"
    return (
        item.operator,
        item.status,
        *counts,
        values,
        reason[: _WIDEST_REASON - 3] + "..." if len(reason) > _WIDEST_REASON else reason,
    )


def is_tree(name: Any) -> bool:
    """Whether it names a directory to search for operators, and not an operator."""
    if not isinstance(name, str | os.PathLike) or not os.path.isdir(name) or _is_cpp(Path(name)):
        return False
    return os.fspath(name) not in list_operators()


def operators_in(tree: str | os.PathLike[str]) -> list[str]:
    """The C++ directories, and the operators in Python files. A file that wraps a directory stands for it."""
    found: list[str] = []
    for folder, folders, files in os.walk(tree):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(folder, name)))
        for file in sorted(
            Path(folder, name) for name in files if re.fullmatch(r"(?!test_|conftest).*\.py", name)
        ):
            text = file.read_bytes() if os.access(file, os.R_OK) and file.is_file() else b""
            definitions = _DEFINITION.findall(text) if b"npusim" in text else []
            found += [
                f"{file}:{name.decode()}" if len(definitions) > 1 else str(file) for name, _ in definitions
            ]
            if file.stem in folders and any(maker == b"cpp_operator" for _, maker in definitions):
                folders.remove(file.stem)
        found += [str(Path(folder, name)) for name in folders if _is_cpp(Path(folder, name))]
        folders[:] = [name for name in folders if not _is_cpp(Path(folder, name))]
    return found


def _is_cpp(folder: Path) -> bool:
    return (folder / "op_host").is_dir() and (folder / "op_kernel").is_dir()


def _is_skipped(folder: Path) -> bool:
    """Hidden folders, build products and Python environments."""
    return (
        folder.name.startswith((".", "__"))
        or folder.name in ("build", "build_out")
        or (folder / "pyvenv.cfg").exists()
    )


def check_all(
    operators: Iterable[Any],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    golden: str | None = None,
    include: Iterable[str] = (),
    define: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> CheckResults:
    """`check` each operator, and each one under any directory that is no operator itself.

    `jobs` of them are checked at a time. One that does not load, or that crashes its process, does not stop the
    rest. `golden` is a function's name, as `--golden` takes it; `include` and `define` are for C++ directories.
    The other keywords are those of `check`.
    """
    check_arguments(keywords)
    names: list[Any] = []
    for given in several(operators):
        found = operators_in(given) if is_tree(given) else [given]
        if not found:
            raise InputError(
                f"{os.fspath(given)} holds no operator, as a folder with op_host/ and op_kernel/ or in a .py file"
            )
        names += [name for name in found if name not in names]
    if not names:
        raise InputError("there is no operator to check")
    results = CheckResults([Checked(_label(name), error="its turn never came") for name in names])
    job = partial(_check_one, golden, tuple(include), dict(define or {}), keywords)
    tell = progress or (lambda done, total: None)
    try:
        with Workers(jobs, scheduler, isolated=True) as workers:
            tell(0, len(names))
            for done, ((number, _), checked) in enumerate(workers.map(job, enumerate(names), _crashed), 1):
                results.operators[number] = checked
                tell(done, len(names))
    except (KeyboardInterrupt, ClusterLost):
        results.interrupted = True
    return results


def _label(name: Any) -> str:
    return name.name if isinstance(name, OperatorBase) else os.fspath(name)


def _crashed(job: tuple[int, Any]) -> Checked:
    return Checked(_label(job[1]), error="it crashes the process that checks it, or runs out of memory")


def _check_one(
    golden: str | None,
    include: tuple[str, ...],
    define: dict[str, Any],
    keywords: dict[str, Any],
    job: tuple[int, Any],
) -> Checked:
    name, start = job[1], time.perf_counter()
    checked = Checked(_label(name))
    try:
        with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
            native = isinstance(name, str | os.PathLike) and _is_cpp(Path(name))
            op = load_operator(name, include=include, define=define) if native else load_operator(name)
            checked.result = check(with_additions(op, golden, {}, {}) if golden else op, **keywords)
    except InputError as error:
        checked.error, checked.skipped = str(error), isinstance(error, NoTarget)
    except (Exception, SystemExit) as error:
        checked.error = str(exception_finding(error))
    checked.seconds = time.perf_counter() - start
    return checked
