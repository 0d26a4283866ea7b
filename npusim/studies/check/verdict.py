"""Tells a wrong result from one that only shows the limits of floating point.

A search draws far more data than one run, so it meets the sum that cancels and the lone element that rounds
badly. Both fail a relative standard with no fault in the kernel.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from npusim.host.interface import OperatorBase, each, mapped
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import finfo, is_float
from npusim.numerics.measures import measure, threshold

#: The roundings that a result may have gathered, each of the size of its largest terms.
ROUNDINGS = 8
#: A result has cancelled when it is this many times smaller than its terms.
CANCELLED = 4
_PROBES = 4
_STEP = 1e-7


def excuse(
    op: OperatorBase,
    tensors: Mapping[str, Any],
    attrs: Mapping[str, Any],
    name: str,
    actual: np.ndarray,
    golden: np.ndarray,
    uniform: bool,
) -> str | None:
    """Why output `name` fails the accuracy standard through no fault of the kernel; None if it is wrong.

    `uniform` data meets no lone point such as 0 / 0, so there a NaN in the golden result is meant.
    """
    if not is_float(actual.dtype):
        return None
    got, wanted, tolerance = (
        actual.astype(np.float64),
        golden.astype(np.float64),
        op.tolerance_for(actual.dtype),
    )

    def passes_without(excused: np.ndarray) -> bool:
        kept = ~excused
        accuracy = measure(actual[kept], wanted[kept], tolerance)
        if accuracy.ok or tolerance is not None:
            return accuracy.ok
        # The standard limits a mean error, and the mean of a few elements is mostly luck.
        limit, judged = threshold(actual.dtype), accuracy.count
        return accuracy.mare < 10 * limit and accuracy.mere < limit * (1 + 3 / math.sqrt(judged))

    with np.errstate(all="ignore"):
        if passes_without(np.zeros(actual.shape, bool)):
            return "it has too few elements for a mean error to mean much"
        undefined = ~np.isfinite(round_to(wanted, actual.dtype)) & ~np.isfinite(got)
        if not uniform:
            undefined |= np.isnan(wanted)
        if undefined.any() and passes_without(undefined):
            return "the function is undefined for some inputs; Input(range=...) keeps them out"
        types = [actual.dtype, *(t.dtype for value in tensors.values() for t in each(value))]
        rounding = max(float(finfo(dtype).eps) / 2 for dtype in types if is_float(dtype))
        terms = _size_of_terms(op, tensors, attrs, name, wanted)
        cancelled = (np.abs(wanted) * CANCELLED < terms) & (
            np.abs(got - wanted) <= ROUNDINGS * rounding * terms
        )
        if cancelled.any() and passes_without(undefined | cancelled):
            return "terms cancel, and the error is small beside them; a Tolerance with an atol allows that"
    return None


def _size_of_terms(
    op: OperatorBase, tensors: Mapping[str, Any], attrs: Mapping[str, Any], name: str, golden: np.ndarray
) -> np.ndarray:
    """How large the numbers behind each element are: how far it moves when every input moves a little."""
    finite = np.abs(golden[np.isfinite(golden)])
    terms = np.full(golden.shape, np.median(finite) if finite.size else 0.0)
    steady = [item.name for item in op.inputs if item.value]
    for probe in range(_PROBES):
        moves = []
        for step in (_STEP, 2 * _STEP):
            rng = np.random.default_rng(probe)
            nudged = {
                key: value if key in steady else mapped(lambda t: _nudged(t, step, rng), value)  # noqa: B023
                for key, value in tensors.items()
            }
            try:
                moves.append(np.abs(op.golden_outputs(nudged, attrs)[name].reshape(golden.shape) - golden))
            except Exception:  # the nudge has left the function's domain
                return terms
        # A step, as in a sign or a comparison, does not grow with the nudge, and excuses nothing.
        smooth = np.isfinite(moves[1]) & (np.abs(moves[1] - 2 * moves[0]) < moves[0] / 4)
        terms = np.maximum(terms, np.where(smooth, moves[0] / _STEP, 0))
    return terms


def _nudged(tensor: np.ndarray, step: float, rng: np.random.Generator) -> np.ndarray:
    if not is_float(tensor.dtype):
        return tensor
    values = tensor.astype(np.float64)
    return np.asarray(values + step * np.maximum(np.abs(values), 1) * rng.choice((-1, 1), tensor.shape))
