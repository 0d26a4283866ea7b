"""Calling an operator's golden function, and reporting how an output departs from its result."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.findings.causes import Cause, Reason
from npusim.findings.log import Log
from npusim.findings.sites import Site
from npusim.host.parameters import Output
from npusim.host.run import Run
from npusim.host.spec import each, mapped, require_memory
from npusim.host.stores import store_of
from npusim.numerics.bias import one_sided
from npusim.numerics.dtypes import is_float
from npusim.numerics.measures import Accuracy


def evaluate(
    golden: Callable[..., Any],
    outputs: Sequence[Output],
    tensors: Mapping[str, Any],
    attrs: Mapping[str, Any],
) -> dict[str, np.ndarray]:
    """What `golden` makes of these inputs, which it gets with floats as float64."""
    require_memory(
        sum(8 * one.size for value in tensors.values() for one in each(value)), "the golden result"
    )
    with np.errstate(all="ignore"):
        result = golden(*(mapped(_widened, value) for value in tensors.values()), **_named_by(golden, attrs))
    names = [item.name for item in outputs]
    results = [result.get(name) for name in names] if isinstance(result, Mapping) else [result]
    if isinstance(result, tuple | list) and (len(names) > 1 or (len(result) == 1 and not outputs[0].many)):
        results = list(result)
    if len(results) != len(names) or any(value is None for value in results):
        raise InputError(f"the golden function must return {', '.join(names)}")
    spread = (item.spread(value) for item, value in zip(outputs, results, strict=True))
    return {name: np.asarray(value) for members in spread for name, value in members.items()}


def shaped_like_output(run: Run, name: str, golden: np.ndarray) -> np.ndarray:
    """The golden result for the output `name`. Only a single element may come in another shape."""
    if name not in run.outputs:
        raise InputError(f"{run.name}'s golden function gives '{name}', which is past the end of that list")
    actual = run.outputs[name]
    if golden.shape != actual.shape and not golden.size == actual.size == 1:
        shapes = f"shape {list(golden.shape)} for '{name}', which has shape {list(actual.shape)}"
        raise InputError(f"{run.name}'s golden function gives {shapes}")
    return golden.reshape(actual.shape)


def report_mismatch(
    log: Log,
    run: Run,
    name: str,
    accuracy: Accuracy,
    kernel: Site | None,
    problem: str = "",
    advice: str = "",
    severity: str | None = None,
) -> None:
    """Why the output `name` fails, at the store of its worst element. `problem` replaces the usual opening."""
    index = accuracy.worst_index or 0
    where = [int(i) for i in np.unravel_index(index, run.outputs[name].shape)]
    store = store_of(run, name, index)
    lines = [
        f"'{name}' {problem or 'differs from the golden result'}: {accuracy.reason}",
        f"the worst is {name}{where} = {accuracy.worst_actual:.9g}, for {accuracy.worst_golden:.9g}",
        f"it was {store}" if store else "",
        advice,
    ]
    cause = Cause(Reason.EXCUSED, f"{name} {problem}") if problem else Cause(Reason.WRONG_VALUES, name)
    site, core = (store.site or kernel, store.core) if store else (kernel, None)
    log.report("mismatch", "\n".join(filter(None, lines)), site, core, severity=severity, cause=cause)


def note_bias(
    log: Log, run: Run, name: str, accuracy: Accuracy, golden: np.ndarray, kernel: Site | None
) -> None:
    """A note if the output is right but for its rounding, which always errs to one side."""
    if (
        0 < accuracy.max_ulp <= 2
        and accuracy.correctly_rounded < 0.9
        and (bias := one_sided(run.outputs[name], golden))
    ):
        message = (
            f"'{name}' has a one-sided bias, as from {bias.mode} in place of CAST_RINT: "
            f"{bias.share:.0%} of its elements are {bias.side}\n"
            "few or none err the other way, so these errors add up in a sum"
        )
        store = store_of(run, name, bias.first)
        site = (store and store.site) or kernel
        log.report("suspicious", message, site, severity="note", cause=Cause(Reason.BIASED, name))


def overflow_message(run: Run, name: str) -> str:
    return (
        f"'{name}' is too large for {run.outputs[name].dtype}: no element is finite, so the comparison tested nothing\n"
        "the golden result overflows too; use smaller inputs or a wider dtype"
    )


def _named_by(function: Callable[..., Any], attrs: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that `function` takes. One written in C, such as a ufunc, takes none."""
    try:
        parameters = {} if isinstance(function, np.ufunc) else inspect.signature(function).parameters
    except ValueError:
        return {}
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    named = {name for name, parameter in parameters.items() if parameter.kind is not parameter.VAR_POSITIONAL}
    return {key: value for key, value in attrs.items() if takes_all or key in named}


def _widened(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float64 if is_float(array.dtype) else array.dtype)
