"""One variant on one piece of the inputs: the launch, and its errors against the golden result."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.findings.log import Finding, KernelFault
from npusim.host.chain.chain import Chain
from npusim.host.golden import shaped_like_output
from npusim.host.interface import Call
from npusim.host.run import Run
from npusim.machine.options import Options
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F64, is_float
from npusim.numerics.measures import Meter, Tolerance, ulp_distance
from npusim.numerics.rounding import ulp_of
from npusim.studies.precision.results import Caveat, Figures, Points
from npusim.studies.precision.samples import Samples
from npusim.studies.precision.sweep import Sweep
from npusim.studies.precision.trust import Trust
from npusim.studies.precision.variants import Subject, Variant

#: A plot keeps about this many points of each output.
_POINTS = 1 << 16


@dataclass(frozen=True)
class Setup:
    """All that a worker needs."""

    variants: list[Variant]
    source: Samples | Sweep
    options: Options
    plottable: bool


class Tally:
    """The errors of one output, over the pieces so far."""

    def __init__(
        self, actual: np.ndarray, golden: np.ndarray, tensors: Mapping[str, Any], tolerance: Tolerance | None
    ) -> None:
        self.all = Meter(actual.dtype, tolerance)
        self.all.add(actual, golden)
        if self.all.nan_mismatches or self.all.inf_mismatches:
            rounded = round_to(golden, actual.dtype)
            with np.errstate(all="ignore"):
                kept = np.isfinite(actual) & np.isfinite(rounded) | (ulp_distance(actual, rounded) == 0)
            self.rest = Meter(actual.dtype, tolerance)
            self.rest.add(actual[kept], golden[kept])
        else:
            self.rest = copy.deepcopy(self.all)
        self.index = tuple(map(int, np.unravel_index(self.all.result().worst_index or 0, actual.shape)))
        self.worst_input = {name: x[self.index].item() for name, x in _aligned(tensors, actual.shape).items()}
        self.points: list[Points] = []

    def merge(self, other: "Tally") -> None:
        seen = self.all.count
        self.all.merge(other.all)
        self.rest.merge(other.rest)
        self.points += other.points
        if (worst := self.all.result().worst_index or 0) >= seen:
            self.index, self.worst_input = (worst,), other.worst_input

    def figures(self) -> Figures:
        rest = self.rest.result() if 0 < self.rest.count < self.all.count else None
        points = None
        if self.points:
            x, ulps = np.concatenate([(piece.x, piece.ulps) for piece in self.points], axis=1)
            points = self.points[0]._replace(x=x, ulps=ulps)
        return Figures(self.all.dtype.name, self.all.result(), rest, self.index, self.worst_input, points)


@dataclass
class Trial:
    tallies: dict[str, Tally] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    caveats: dict[Caveat, None] = field(default_factory=dict)
    #: Why the operator refused the arguments, if it did.
    rejected: str = ""

    def merge(self, other: "Trial") -> None:
        """Take in the next piece. If that has no outputs to measure, neither has the whole."""
        known = {(finding.kind, finding.file, finding.line) for finding in self.findings}
        self.findings += [f for f in other.findings if (f.kind, f.file, f.line) not in known]
        self.caveats |= other.caveats
        self.rejected = other.rejected
        if not other.tallies:
            self.tallies = {}
        for name, tally in other.tallies.items():
            self.tallies[name].merge(tally)


def run_piece(setup: Setup, item: tuple[int, int]) -> Trial:
    """`item` is the number of a variant, and of a piece."""
    variant, trust = setup.variants[item[0]], Trust()
    operator = variant.subject.operator
    try:
        tensors = setup.source.piece(variant, item[1])
        call = variant.bind(tensors, setup.options, observers=(*setup.options.observers, trust))
        operator.fill(call, run := operator.new_run(call), compare=False)
    except KernelFault:
        return Trial(findings=run.findings)
    except InputError as error:
        return Trial(rejected=str(error))
    trial = Trial(findings=run.findings, caveats=trust.caveats)
    if isinstance(operator, Chain) and operator.caveat:
        trial.caveats[Caveat(operator.name, "guessed", operator.caveat)] = None
    for name, golden in golden_for(variant.subject, call, run).items() if run.complete else ():
        actual = run.outputs[name]
        if not actual.size:
            raise InputError(f"'{name}' has no elements, so there is nothing to measure")
        aligned = _aligned(tensors, actual.shape)
        against = setup.source.name if isinstance(setup.source, Sweep) else next(iter(aligned), "")
        if isinstance(setup.source, Sweep) and against not in aligned:
            shapes = (
                f"'{name}' has shape {list(actual.shape)} for {tensors[against].size} values of '{against}'"
            )
            raise InputError(f"an exhaustive study needs an element-wise operator, but {shapes}")
        tally = trial.tallies[name] = Tally(
            actual, golden, tensors, operator.tolerance_for(actual.dtype, name)
        )
        if setup.plottable:
            total = setup.source.count(variant) if isinstance(setup.source, Sweep) else actual.size
            x = aligned.get(against, golden)
            tally.points = [_points(against or f"golden {name}", x, actual, golden, -(-total // _POINTS))]
    return trial


def golden_for(subject: Subject, call: Call, run: Run) -> dict[str, np.ndarray]:
    """The golden results, under the names and in the shapes of the run's outputs."""
    attrs = {name: attr.default for name, attr in subject.judge.attrs.items()} | call.attrs
    results = subject.judge.golden_outputs(call.tensors, attrs).values()
    return {name: shaped_like_output(run, name, one) for name, one in zip(run.outputs, results, strict=True)}


def _aligned(tensors: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """The inputs that have an element for each of an output's."""
    return {name: x for name, x in tensors.items() if isinstance(x, np.ndarray) and x.shape == shape}


def _points(label: str, x: np.ndarray, actual: np.ndarray, golden: np.ndarray, group: int) -> Points:
    """The signed error of the worst in each `group` elements. NaNs and infinities have none to draw."""
    with np.errstate(all="ignore"):
        wanted = golden.astype(F64).reshape(-1)
        ulps = actual.astype(F64).reshape(-1) - wanted
        if is_float(actual.dtype):
            ulps /= ulp_of(wanted, actual.dtype)
        sizes = np.pad(
            np.where(np.isfinite(ulps), np.abs(ulps), -1), (0, -ulps.size % group), constant_values=-1
        )
        worst = sizes.reshape(-1, group).argmax(axis=1) + np.arange(0, ulps.size, group)
        places = x.reshape(-1)[worst].astype(F64)
    drawn = (sizes[worst] >= 0) & np.isfinite(places)
    return Points(label, places[drawn], ulps[worst][drawn], group)
