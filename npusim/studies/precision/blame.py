"""Ranks a kernel's lines by the error that each adds to the output: one run for each line that rounds."""

import linecache
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from npusim.findings.log import KernelFault
from npusim.findings.sites import OURS
from npusim.host.chain.chain import Chain, ChainContext
from npusim.host.interface import Call, OperatorBase
from npusim.host.run import Run
from npusim.host.simulate import logging_to
from npusim.host.spec import each
from npusim.machine.context import on_host
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F64, is_float
from npusim.studies.precision.isolation import Isolation, Line, Place, same
from npusim.studies.precision.results import Blame, Caller, Culprit, Error
from npusim.studies.precision.trial import Setup, golden_for
from npusim.studies.precision.variants import Variant

#: With other values, a loop that ends on a value may never end. This stops it.
_BUDGET = 2_000_000
_GUARD = 1e-7


def blame_variant(setup: Setup, number: int) -> dict[str, Blame] | str:
    """The ranking for each output of one variant, or the reason why there is none."""
    variant = setup.variants[number]
    tensors = setup.source.overview(variant)
    try:
        with np.errstate(all="ignore"):
            return _rankings(setup, variant, tensors)
    except KernelFault as fault:
        headline = fault.finding.message.split("\n")[0]
        return f"with its roundings taken away the kernel faults at {fault.finding.place}: {headline}"


def _rankings(setup: Setup, variant: Variant, tensors: Mapping[str, Any]) -> dict[str, Blame]:
    operator, call = variant.subject.operator, variant.bind(tensors, setup.options)
    run = operator.fill(call, operator.new_run(call), compare=False)
    actual, golden = run.outputs, golden_for(variant.subject, call, run)

    def isolated(observer: Isolation) -> dict[str, np.ndarray]:
        budget = setup.options.budget or _BUDGET
        watched = variant.bind(tensors, setup.options, observers=[observer], budget=budget)
        outputs = _outputs(operator, watched, observer)
        return {name: observer.shadow.precise(output) for name, output in outputs.items()}

    def distance(values: Mapping[str, np.ndarray]) -> float:
        return sum(
            _error(values[name], golden[name].astype(F64), actual[name].dtype).weight for name in actual
        )

    survey = Isolation(None)
    unrounded = isolated(survey)
    if survey.cast_otherwise:  # the golden function says whether that mode is meant
        other = isolated(nearest := Isolation(None, to_nearest=True))
        if distance(other) < distance(unrounded):
            survey, unrounded = nearest, other
    culprits: dict[str, list[Culprit]] = {name: [] for name in actual}
    for line, names in survey.rounding.items():
        for name, values in isolated(Isolation(line, survey.to_nearest)).items():
            error = _error(values, unrounded[name], actual[name].dtype)
            if error.mare or error.mismatches:
                culprits[name].append(_culprit(line, _callers(line, survey.rounding), tuple(names), error))
    return {
        name: Blame(
            lines=sorted(
                culprits[name], key=lambda one: (one.error.mismatches, one.error.weight), reverse=True
            ),
            rest=_error(unrounded[name], golden[name].astype(F64), output.dtype),
            total=_error(output.astype(F64), golden[name].astype(F64), output.dtype),
            used_scalars=survey.used_scalars,
            host_made=survey.host_made,
        )
        for name, output in actual.items()
    }


def _callers(line: Line, lines: Iterable[Line]) -> tuple[Place, ...]:
    """As many callers as tell this use of a line from its others. A helper in another file gets one anyway."""
    others = [o.callers for o in lines if o != line and (o.place, o.step) == (line.place, line.step)]
    depth = int(any(file != line.place[0] for file, _ in line.callers[:1]))
    while depth < len(line.callers) and any(other[:depth] == line.callers[:depth] for other in others):
        depth += 1
    return line.callers[:depth]


def _culprit(line: Line, callers: tuple[Place, ...], names: tuple[str, ...], error: Error) -> Culprit:
    file, number = line.place
    if OURS[file]:  # a single instruction has no line of the user's
        return Culprit(None, None, line.step, ", ".join(names), names, error)
    called_from = tuple(Caller(*place, linecache.getline(*place).strip()) for place in callers)
    return Culprit(
        file, number, line.step, linecache.getline(file, number).strip(), names, error, called_from
    )


def _error(values: np.ndarray, reference: np.ndarray, dtype: np.dtype) -> Error:
    """MERE and MARE where both fit `dtype`, and a count of the NaNs and infinities that only one has."""
    ours, theirs = (
        round_to(side, dtype).astype(F64) if is_float(dtype) else side for side in (values, reference)
    )
    finite = np.isfinite(ours) & np.isfinite(theirs)
    distances = np.abs(values - reference)[finite]
    errors = distances / (np.abs(reference[finite]) + _GUARD)
    mismatches = int(np.count_nonzero(~finite & ~same(ours, theirs)))
    steps = () if is_float(dtype) else (float(distances.sum()) / values.size, float(distances.max(initial=0)))
    return Error(float(errors.sum()) / values.size, float(errors.max(initial=0)), mismatches, *steps)


class _ShadowedContext(ChainContext):
    """Tells the observer which step runs, and keeps the precise values through the one move that copies."""

    def __init__(self, call: Call, run: Run, observer: Isolation) -> None:
        super().__init__(call, run, True)
        self._observer = observer
        #: The arrays whose precise values are known: the inputs, and what `ctx` has made.
        self._known = [tensor for value in call.tensors.values() for tensor in each(value)]

    def follow(self, chain: Chain, call: Call) -> dict[str, Any]:
        outputs = super().follow(chain, call)
        self._look_at(outputs.values())
        return outputs

    def call(self, operator: OperatorBase, /, *tensors: Any, **attrs: Any) -> Any:
        self._observer.step = operator.name
        self._look_at((*tensors, *attrs.values()))
        results = super().call(operator, *tensors, **attrs)
        self._known += results if isinstance(results, tuple) else [results]
        return results

    def fill(self, like: Any, value: float) -> Any:
        self._known.append(super().fill(like, value))
        return self._known[-1]

    def reshape(self, tensor: Any, shape: Sequence[int]) -> Any:
        strided = isinstance(tensor, np.ndarray) and not tensor.flags.c_contiguous
        self._look_at([tensor])
        self._known.append(super().reshape(self._observer.shadow.copy(tensor) if strided else tensor, shape))
        return self._known[-1]

    def _look_at(self, values: Iterable[Any]) -> None:
        for array in (array for value in values for array in each(value)):
            if isinstance(array, np.ndarray) and array.size and is_float(array.dtype):
                self._observer.host_made |= not any(np.may_share_memory(array, k) for k in self._known)


def _outputs(operator: OperatorBase, call: Call, observer: Isolation) -> dict[str, np.ndarray]:
    """Run the operator. A chain's outputs are left as the views that its steps return."""
    run = operator.new_run(call)
    with logging_to(run) as log:
        if isinstance(operator, Chain):
            with on_host(log, call.soc):
                return _ShadowedContext(call, run, observer).follow(operator, call)
        operator.execute(call, run, log)
    return run.outputs
