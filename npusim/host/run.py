"""The result of a launch or of an operator's call."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from npusim.host.tiling import Tiling
from npusim.machine.findings import Finding
from npusim.machine.options import Options
from npusim.machine.soc import Soc
from npusim.numerics.measures import Accuracy


@dataclass(repr=False, eq=False)
class Run:
    name: str
    soc: Soc
    options: Options
    #: The inputs' Specs, by name.
    inputs: dict[str, Any] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    #: Arrays by name; in a dry run, Specs.
    outputs: dict[str, Any] = field(default_factory=dict)
    tiling: Tiling | None = None
    findings: list[Finding] = field(default_factory=list)
    #: For each output, how it compares with the golden result.
    accuracy: dict[str, Accuracy] = field(default_factory=dict)
    #: False when part of the kernel went unchecked.
    complete: bool = True
    dry: bool = False
    #: With `timing=True`: the estimated task time, and the pipes' work behind it.
    time_us: float | None = None
    timeline: Any = None
    #: What the report draws of the launch; see `Options.record`.
    recording: Any = None
    #: For a chain, the Run of each kernel.
    steps: list[Run] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """True when there is no error finding."""
        return not any(finding.severity == "error" for finding in self.findings)

    def __repr__(self) -> str:
        kinds = ", ".join(f"{finding.severity}[{finding.kind}]" for finding in self.findings)
        return (
            f"<Run of {self.name} on {self.soc.name}: {'ok' if self.ok else 'failed'}{kinds and '; '}{kinds}>"
        )
