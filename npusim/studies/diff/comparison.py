"""Both operators on one case, side by side."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.findings.log import Finding
from npusim.findings.tracebacks import exception_finding
from npusim.host.expected import compare_output
from npusim.host.interface import Call
from npusim.host.run import Run
from npusim.host.spec import spec_of
from npusim.host.stores import Store, store_of
from npusim.numerics.measures import Accuracy, measure
from npusim.studies.diff.pair import Pair, Side, unequal_outputs
from npusim.studies.guards import STALL_SECONDS, Heartbeat, Stalled, Watchdog, endless


@dataclass
class Element:
    """One side's value of the element that differs, and who stored it. That is None where it cannot be traced."""

    value: float | int
    bits: str
    kernel: str | None = None
    core: int | None = None
    tile: int | None = None
    file: str | None = None
    line: int | None = None


@dataclass
class Difference:
    """One output whose bits differ, at its first such element."""

    output: str
    message: str
    #: The elements that differ, of how many, and the largest distance. All None if the shapes or dtypes differ.
    different: int | None = None
    count: int | None = None
    max_ulp: int | None = None
    position: tuple[int, ...] | None = None
    a: Element | None = None
    b: Element | None = None


@dataclass
class Figures:
    """What one side did."""

    operator: str
    soc: str
    #: The cores, key, template arguments, workspace and fields. In a chain, each name begins with its step's.
    tiling: dict[str, Any]
    #: The highest UB address in use on the first core, in any kernel.
    ub_used: int
    time_us: float | None
    #: Against the golden result, by A's names for the outputs.
    accuracy: dict[str, Accuracy]
    errors: list[Finding]


@dataclass
class SideBySide:
    #: The chip and dtype, a Spec or a list of them for each input, and the attributes that the case sets.
    soc: str
    dtype: str
    inputs: dict[str, Any]
    attrs: dict[str, Any]
    #: Repeats it.
    command: str
    a: Figures
    b: Figures
    #: Whether both ran to their end without an error.
    compared: bool
    differences: list[Difference] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        def figures(side: Figures) -> dict[str, Any]:
            accuracy = {name: asdict(found) for name, found in side.accuracy.items()}
            return vars(side) | {"accuracy": accuracy, "errors": [error.to_dict() for error in side.errors]}

        differences = [asdict(difference) for difference in self.differences]
        return vars(self) | {"a": figures(self.a), "b": figures(self.b), "differences": differences}


def side_by_side(pair: Pair, call: Call) -> tuple[Figures, Figures, bool, list[Difference]]:
    a, b = runs = [_run(side, call) for side in pair.sides]
    figures = [_figures(pair, side, call, run) for side, run in zip(pair.sides, runs, strict=True)]
    compared = all(run.complete and run.ok for run in runs)
    differences = [_difference(a, b, *names) for names in unequal_outputs(a, b)] if compared else []
    return figures[0], figures[1], compared, differences


def _run(side: Side, call: Call) -> Run:
    heartbeat = Heartbeat()
    options = replace(
        call.options, record="summary", timing=True, observers=(*call.options.observers, heartbeat)
    )
    call = side.call(replace(call, options=options))
    run = side.op.new_run(call)
    try:
        with Watchdog(heartbeat.pulse, STALL_SECONDS):
            side.op.attempt(call, compare=False, run=run)
    except Stalled as stall:
        run.findings.append(endless(stall, f"{STALL_SECONDS:g} s of CPU time"))
    except InputError as refusal:
        raise InputError(f"{side.label}: {refusal}") from None
    return run


def _figures(pair: Pair, side: Side, call: Call, run: Run) -> Figures:
    tiling: dict[str, Any] = {}
    for step in run.steps or [run]:
        if found := step.tiling:
            launch = {"block_dim": found.block_dim, "key": found.key, "workspace_size": found.workspace_size}
            prefix = f"{step.name}." if run.steps else ""
            tiling |= {
                prefix + name: value for name, value in (launch | found.template | found.fields).items()
            }
    regions = (region for step in run.steps or [run] if step.recording for region in step.recording.regions)
    ub_used = max((region.address + region.size for region in regions if region.kind != "stack"), default=0)
    errors = [finding for finding in run.findings if finding.severity == "error"]
    accuracy = {}
    if pair.golden and run.complete and not errors:
        try:
            accuracy = _accuracy(pair, side, call, run)
        except Exception as error:  # of the golden function; the bits can still be compared
            errors.append(exception_finding(error))
    return Figures(side.op.name, run.soc.name, tiling, ub_used, run.time_us, accuracy, errors)


def _accuracy(pair: Pair, side: Side, call: Call, run: Run) -> dict[str, Accuracy]:
    """Against its own golden function, or else the other's."""
    own = side.op.golden is not None
    goldens = (
        side.op.golden_outputs(call.tensors, side.attrs_from(call.attrs))
        if own
        else pair.golden_outputs(call.tensors, call.attrs)
    )
    names = dict(zip(side.op.output_names, pair.output_names, strict=True))
    result = {}
    for (name, actual), golden in zip(run.outputs.items(), goldens.values(), strict=False):
        if golden.size == actual.size:
            stem, bracket, rest = name.partition("[")
            tolerance = side.op.tolerance_for(actual.dtype, name)
            result[names[stem] + bracket + rest] = measure(actual, golden.reshape(actual.shape), tolerance)
    return result


def _difference(a: Run, b: Run, name: str, other: str) -> Difference:
    ours, theirs = a.outputs[name], b.outputs[other]
    if (ours.dtype, ours.size) != (theirs.dtype, theirs.size) or (
        ours.size > 1 and ours.shape != theirs.shape
    ):
        return Difference(name, f"'{name}' is {spec_of(ours)} in A and {spec_of(theirs)} in B")
    found = compare_output(a, name, np.asarray(theirs))
    first = found.first
    assert first is not None
    return Difference(
        name,
        f"'{name}': {found}",
        found.different,
        found.count,
        found.max_ulp,
        first.position,
        _element(first.actual, first.actual_bits, store_of(a, name, first.index)),
        _element(first.expected, first.expected_bits, store_of(b, other, first.index)),
    )


def _element(value: float | int, bits: str, store: Store | None) -> Element:
    if store is None:
        return Element(value, bits)
    file, line = (store.site.file, store.site.line) if store.site else (None, None)
    return Element(value, bits, store.kernel, store.core, store.tile, file, line)
