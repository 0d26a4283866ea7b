"""The result of a launch or of an operator's call."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from npusim.chips.soc import Soc
from npusim.findings.log import Finding
from npusim.host.comparison import Comparison
from npusim.host.tiling import Tiling
from npusim.machine.options import Options
from npusim.numerics.measures import Accuracy

if TYPE_CHECKING:
    from npusim.recording.data import Recording
    from npusim.timing.timeline import Timeline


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
    timeline: Timeline | None = None
    #: What the report draws of the launch; see `Options.record`.
    recording: Recording | None = None
    #: For a chain, the Run of each kernel.
    steps: list[Run] = field(default_factory=list)
    #: For a chain, those Runs and the moves between them, in order.
    sequence: list[Any] = field(default_factory=list)
    #: From `run_operator`: where each input's values came from, how outputs compare with the expected
    #: files, and the files that outputs were written to.
    origins: dict[str, str] = field(default_factory=dict)
    expected: dict[str, Comparison] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    #: From `run_operator`: the exception in the user's code that ended the run.
    exception: BaseException | None = None

    @property
    def ok(self) -> bool:
        """True when there is no error finding."""
        return not any(finding.severity == "error" for finding in self.findings)

    @property
    def faulted(self) -> bool:
        """True for an error other than a mismatch. A result that only misses its golden value is still the chip's."""
        return any(finding.severity == "error" and finding.kind != "mismatch" for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """The figures of the run, without its tensors' values: what `npusim run --json` prints."""
        tiling, timeline = self.tiling, self.timeline
        return {
            "ok": self.ok,
            "complete": self.complete,
            "operator": self.name,
            "soc": self.soc.name,
            "dry": self.dry,
            "inputs": {name: _described(spec) for name, spec in self.inputs.items()},
            "outputs": {name: _described(tensor) for name, tensor in self.outputs.items()},
            "attrs": self.attrs,
            "tiling": tiling
            and {
                "block_dim": tiling.block_dim,
                "key": tiling.key,
                "template": tiling.template,
                "data": tiling.fields,
                "workspace_size": tiling.workspace_size,
            },
            "findings": [finding.to_dict() for finding in self.findings],
            "accuracy": {name: asdict(accuracy) for name, accuracy in self.accuracy.items()},
            "expected": {name: asdict(comparison) for name, comparison in self.expected.items()},
            "written": self.written,
            "time_us": self.time_us,
            "timing": timeline
            and {
                key: getattr(timeline, key)
                for key in ("bottleneck", "busy", "explanation", "caveat", "complete")
            },
            "steps": [step.to_dict() for step in self.steps],
        }

    def save_report(self, path: str | os.PathLike[str], *, strict: bool = False) -> None:
        """Write the HTML report: one file that works offline. With `strict`, a warning fails the run."""
        from npusim.report.files import save_report

        save_report(self, path, strict=strict)

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the timeline as Chrome trace JSON, which Perfetto opens. The run needs `timing=True`."""
        from npusim.report.files import save_trace

        save_trace(self, path)

    def picture(self, kind: str) -> str:
        """The "split", "ub" or "timeline" of a launch as a stand-alone SVG document."""
        from npusim.report.pictures import picture

        return picture(self, kind)

    def _repr_html_(self) -> str:
        from npusim.report.page import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        kinds = ", ".join(f"{finding.severity}[{finding.kind}]" for finding in self.findings)
        return (
            f"<Run of {self.name} on {self.soc.name}: {'ok' if self.ok else 'failed'}{kinds and '; '}{kinds}>"
        )


def _described(tensor: Any) -> Any:
    if isinstance(tensor, list):
        return [_described(item) for item in tensor]
    return None if tensor is None else {"shape": list(tensor.shape), "dtype": str(tensor.dtype)}
