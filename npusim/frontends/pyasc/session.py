"""What stands between `install()` and `uninstall()`: the options of every launch, and their runs."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import ModuleType

from npusim.errors import InputError
from npusim.findings.log import Finding, KernelFault, Log
from npusim.frontends.pyasc.enums import Platform
from npusim.host.run import Run
from npusim.host.spec import spec_of
from npusim.machine.options import Options

_installed: list[Session] = []


class FindingWarning(UserWarning):
    """An error or a warning finding that a launch did not raise. A pyasc launch returns nothing to hold it."""


class Session:
    """While it is installed, `import asc` gives our front end. As a context manager, it uninstalls at the end."""

    def __init__(self, options: Options, fixed_soc: bool, modules: dict[str, ModuleType], warn: bool) -> None:
        self.options = options
        #: The chip that the program chose with `set_platform`. It counts unless the user has chosen one.
        self.platform = Platform.Ascend910B1
        #: One for each launch, oldest first. Their outputs are Specs: the arrays are the program's.
        self.runs: list[Run] = []
        #: Those of all launches.
        self.findings: list[Finding] = []
        self._fixed_soc = fixed_soc
        self._warn = warn
        self._displaced = _take_modules()
        sys.modules.update(modules)
        _installed.append(self)

    @property
    def ok(self) -> bool:
        """True when there is no error finding."""
        return not any(finding.severity == "error" for finding in self.findings)

    def uninstall(self) -> None:
        """Give the name `asc` back to whatever had it, and end any session that was installed after this one."""
        if self in _installed:
            del _installed[_installed.index(self) :]
            _take_modules()
            sys.modules.update(self._displaced)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.uninstall()

    def launch_options(self) -> Options:
        return self.options if self._fixed_soc else replace(self.options, soc=self.platform.value)

    @contextmanager
    def recording(self, host_log: Log) -> Iterator[Callable[[Run], None]]:
        """Keep the run of one launch, even if it raises. `host_log` has the findings about its arguments."""
        runs: list[Run] = []
        raised = None
        try:
            yield runs.append
        except KernelFault as fault:
            runs += [fault.run] if fault.run else []
            raised = fault.finding
            raise
        finally:
            for run in runs:
                run.findings[:0] = host_log.findings
                run.outputs = {name: spec_of(array) for name, array in run.outputs.items()}
            findings = runs[0].findings if runs else host_log.findings
            self.runs += runs
            self.findings += findings
            for finding in findings:
                if self._warn and finding.severity != "note" and finding is not raised:
                    warnings.warn_explicit(
                        str(finding), FindingWarning, finding.file or "", finding.line or 0
                    )


def current_session() -> Session:
    if not _installed:
        raise InputError("a pyasc kernel runs only after npusim.pyasc.install(), or under `npusim pyasc`")
    return _installed[-1]


def _take_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == "asc"}
