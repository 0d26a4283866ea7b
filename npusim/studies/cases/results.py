"""What came of a case file's cases, and the same as JUnit XML."""

from dataclasses import dataclass, field
from typing import Any, Literal

from npusim.findings.log import Finding
from npusim.formats.cases import Attribute, Case, CaseFile, Tensor
from npusim.formats.documents import FilePath
from npusim.formats.junit import JUnitTest, write_junit
from npusim.numerics.measures import Accuracy


@dataclass
class CaseResult:
    case: Case
    status: Literal["passed", "failed", "skipped"]
    #: One line: why it failed or was skipped, or what a pass leaves unproved.
    reason: str = ""
    #: For a failure, all that is known: the findings, or the traceback.
    detail: str = ""
    findings: list[Finding] = field(default_factory=list)
    accuracy: dict[str, Accuracy] = field(default_factory=dict)
    #: Wall time of the simulation, with making the data and the golden result.
    seconds: float = 0.0
    #: For a failure, the shell command that repeats it.
    command: str = ""
    #: With `save_inputs`: the `npusim run` that reads the saved inputs, or why they could not be saved.
    run_command: str = ""
    unsaved: str = ""

    @property
    def next_steps(self) -> list[str]:
        """The lines that close the account of a failure."""
        unsaved = self.unsaved and f"the inputs were not saved: {self.unsaved}"
        return [line for line in (self.command, self.run_command, unsaved) if line]

    def to_dict(self) -> dict[str, Any]:
        return case_to_dict(self.case) | {
            "status": self.status,
            "reason": self.reason,
            "detail": self.detail,
            "command": self.command or None,
            "run_command": self.run_command or None,
            "findings": [finding.to_dict() for finding in self.findings],
            "accuracy": {
                name: {"ok": found.ok, "mere": found.mere, "mare": found.mare, "max_ulp": found.max_ulp}
                for name, found in self.accuracy.items()
            },
            "seconds": round(self.seconds, 3),
        }


@dataclass(repr=False)
class CaseResults:
    """The results of `run_cases`, in the file's order."""

    file: CaseFile
    soc: str
    seed: int
    cases: list[CaseResult]
    #: Ctrl-C, or the loss of the cluster, ended the run. The cases that it did not reach count as skipped.
    interrupted: bool = False
    #: The operator that ran, where it is not the one that the file names.
    stand_in: str = ""
    #: How the Dask cluster was lost, if that ended the run.
    lost: str = ""

    @property
    def passed(self) -> int:
        return len(self.having("passed"))

    @property
    def failed(self) -> int:
        return len(self.having("failed"))

    @property
    def skipped(self) -> int:
        return len(self.having("skipped"))

    @property
    def ok(self) -> bool:
        """The run came to its end, something ran, and nothing failed."""
        return self.passed > 0 and not self.failed and not self.interrupted

    def having(self, status: str) -> list[CaseResult]:
        return [result for result in self.cases if result.status == status]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        counts = f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"
        return f"<Cases of {self.file.path} on {self.soc}: {counts}>"

    def to_dict(self) -> dict[str, Any]:
        keys = ("ok", "passed", "failed", "skipped", "interrupted", "lost", "soc", "seed")
        about = {"file": self.file.path, "format": self.file.format}
        cases = [result.to_dict() for result in self.cases]
        return {key: getattr(self, key) for key in keys} | about | {"cases": cases}

    def write_junit(self, path: FilePath) -> None:
        """One test suite with a test for each case, as CI servers read it."""
        write_junit(path, f"{self.file.path} on {self.soc}", [self._test(result) for result in self.cases])

    def _test(self, result: CaseResult) -> JUnitTest:
        detail = "\n".join([described(result.case), result.detail, *result.next_steps])
        group = f"{result.case.op or 'cases'}.{self.soc}"
        return JUnitTest(group, result.case.name, result.status, result.seconds, result.reason, detail)


def described(case: Case) -> str:
    """A case's arguments on one line, such as `float16[4,8] -5:5, eps=1e-05`."""
    return ", ".join([*map(_argument, case.inputs), *map(_attribute, case.attrs)])


def _argument(given: Any) -> str:
    if isinstance(given, tuple):
        return f"[{', '.join(map(_argument, given))}]"
    if not isinstance(given, Tensor):
        return "none" if given is None else repr(given)
    return f"{given} {given.values}" + (f" strides {list(given.strides)}" if given.strides else "")


def _attribute(attr: Attribute) -> str:
    return f"{attr.name}={_argument(attr.value)}".removeprefix("=")


def case_to_dict(case: Case) -> dict[str, Any]:
    def entry(given: Any) -> Any:
        if isinstance(given, tuple):
            return [entry(member) for member in given]
        if not isinstance(given, Tensor):
            return given
        return {
            "name": given.name,
            "shape": list(given.shape),
            "dtype": given.dtype,
            "data": str(given.values),
        }

    attrs = {attr.name or str(position + 1): entry(attr.value) for position, attr in enumerate(case.attrs)}
    return {"name": case.name, "op": case.op, "inputs": entry(case.inputs), "attrs": attrs}
