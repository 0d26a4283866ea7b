"""Tells a wrong result from one that only shows the limits of floating point.

A search draws far more data than one run, so it meets the sum that cancels and the lone element that rounds
badly. Both fail a relative standard with no fault in the kernel.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from npusim.findings.causes import Cause, Reason
from npusim.findings.log import Log
from npusim.host.golden import note_bias, report_mismatch
from npusim.host.interface import OperatorBase
from npusim.host.run import Run
from npusim.host.spec import each, mapped
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import finfo, is_float
from npusim.numerics.measures import Accuracy, measure, threshold
from npusim.studies.check.case import Case, Mode
from npusim.studies.check.data import LARGE_FLOAT, Data

#: The roundings that a result may have gathered, each of the size of its largest terms.
ROUNDINGS = 8
#: A result has cancelled when it is this many times smaller than its terms.
CANCELLED = 4
_PROBES, _STEP = 4, 1e-7
_DECLARE = "if such inputs cannot occur, say so with Input(range=...)"


@dataclass
class Verdict:
    """One output of a case, and its golden result."""

    op: OperatorBase
    data: Data
    name: str
    actual: np.ndarray
    golden: np.ndarray

    def report(self, case: Case, run: Run, log: Log) -> None:
        mode, uniform = case.mode, case.mode is Mode.RANDOM and not case.structure
        golden, problem, severity, advice = self.golden, "", None, ""
        if mode is Mode.LARGE_FLOATS:
            problem, severity = f"overflows on the way for inputs of up to {LARGE_FLOAT:g}", "warning"
        if mode in (
            Mode.LARGE_FLOATS,
            Mode.LARGE_INTEGERS,
        ):  # the elements that are not judged count as right
            judged = self._overflowed() if mode is Mode.LARGE_FLOATS else self._defined_on_integers()
            own = self.actual.astype(np.float64) if is_float(self.actual.dtype) else self.actual
            golden, advice = np.where(judged, golden, own) if np.any(judged) else own, _DECLARE
        accuracy = self._measure(self.actual, golden)
        if uniform:
            note_bias(log, run, self.name, accuracy, golden, self.op.site)
        if accuracy.ok:
            if uniform and 0 < accuracy.count == accuracy.non_finite:
                message = (
                    f"'{self.name}' and its golden result are infinite or NaN everywhere, which tests nothing"
                )
                log.report(
                    "suspicious",
                    f"{message}\n{_DECLARE}",
                    self.op.site,
                    cause=Cause(Reason.NOT_FINITE, self.name),
                )
            return
        if mode is Mode.EXTREMES:
            problem, severity = (
                "differs from the golden result on infinities, NaN, or huge or tiny inputs",
                "note",
            )
        elif not advice and (reason := self._excuse(accuracy, uniform)):
            problem, severity = f"misses the accuracy standard only because {reason}", "note"
        elif uniform and np.isnan(accuracy.worst_golden or 0.0):
            advice = _DECLARE
        report_mismatch(log, run, self.name, accuracy, self.op.site, problem, advice, severity)

    def _measure(self, actual: np.ndarray, golden: np.ndarray) -> Accuracy:
        return measure(actual, golden, self.op.tolerance_for(actual.dtype, self.name))

    def _golden_of(self, change: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The golden result on changed inputs. Those that the tiling reads stay as they are."""
        changed = {i.name: mapped(change, self.data.tensors[i.name]) for i in self.op.inputs if not i.value}
        outputs = self.op.golden_outputs(self.data.tensors | changed, self.data.attrs)
        return outputs[self.name].astype(np.float64).reshape(self.actual.shape)

    def _overflowed(self) -> np.ndarray | bool:
        """Where the result is not finite, though the golden one is well within the dtype's range."""
        if not is_float(self.actual.dtype):
            return False
        fits = np.abs(self.golden) < float(finfo(self.actual.dtype).max) / 4
        return fits & ~np.isfinite(self.actual.astype(np.float64))

    def _defined_on_integers(self) -> np.ndarray | bool:
        """Where the output has one right value: not where the true result may wrap or saturate."""
        dtype, own = self.actual.dtype, self.golden.astype(np.float64)
        if is_float(dtype):  # its accuracy on large arguments is no promise, as for floats
            return False
        try:
            true = self._golden_of(lambda t: t.astype(np.float64) if t.dtype.kind in "iu" else t)
        except Exception:  # it works on bits
            true = own
        low, high = (0, 1) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return (true == own) & (low <= true) & (true <= high)

    @np.errstate(all="ignore")
    def _excuse(self, accuracy: Accuracy, uniform: bool) -> str | None:
        """Why the output fails the accuracy standard through no fault of the kernel; None if it is wrong.

        `uniform` data meets no lone point such as 0 / 0, so there a NaN in the golden result is meant.
        """
        tolerance = self.op.tolerance_for(dtype := self.actual.dtype, self.name)
        if tolerance and (expected := tolerance.outliers * accuracy.count):
            by_chance = accuracy.outliers <= expected + 4 * math.sqrt(expected) + 2
            if by_chance and measure(self.actual, self.golden, replace(tolerance, outliers=1 - 1e-15)).ok:
                return "its share of outliers is a little high by chance"
        if not is_float(dtype):
            return None
        if self._passes_without(np.zeros(self.actual.shape, bool)):
            return "it has too few elements for a mean error to mean much"
        got, wanted = self.actual.astype(np.float64), self.golden.astype(np.float64)
        undefined = (~np.isfinite(round_to(wanted, dtype)) & ~np.isfinite(got)) | (
            np.isnan(wanted) & (not uniform)
        )
        if undefined.any() and self._passes_without(undefined):
            return "the function is undefined for some inputs; Input(range=...) keeps them out"
        types = [dtype, *(t.dtype for value in self.data.tensors.values() for t in each(value))]
        rounding = max(float(finfo(other).eps) / 2 for other in types if is_float(other))
        terms = self._size_of_terms(wanted)
        small = np.abs(got - wanted) <= ROUNDINGS * rounding * terms
        cancelled = small & (np.abs(wanted) * CANCELLED < terms)
        if cancelled.any() and self._passes_without(undefined | cancelled):
            return "terms cancel, and the error is small beside them; a Tolerance with an atol allows that"
        return None

    def _passes_without(self, excused: np.ndarray) -> bool:
        accuracy = self._measure(self.actual[~excused], self.golden[~excused])
        if accuracy.ok or self.op.tolerance_for(self.actual.dtype, self.name):
            return accuracy.ok
        # The standard limits a mean error, and the mean of a few elements is mostly luck.
        limit = threshold(self.actual.dtype)
        return accuracy.mare < 10 * limit and accuracy.mere < limit * (1 + 3 / math.sqrt(accuracy.count))

    def _size_of_terms(self, golden: np.ndarray) -> np.ndarray:
        """How large the numbers behind each element are: how far it moves when every input moves a little."""
        finite = np.abs(golden[np.isfinite(golden)])
        terms = np.full(golden.shape, np.median(finite) if finite.size else 0.0)
        for probe in range(_PROBES):
            nudges = [partial(_nudged, step, np.random.default_rng(probe)) for step in (_STEP, 2 * _STEP)]
            try:
                once, twice = (np.abs(self._golden_of(nudge) - golden) for nudge in nudges)
            except Exception:  # the nudge has left the function's domain
                return terms
            # A step, as in a sign or a comparison, does not grow with the nudge, and excuses nothing.
            smooth = np.isfinite(twice) & (np.abs(twice - 2 * once) < once / 4)
            terms = np.maximum(terms, np.where(smooth, once / _STEP, 0))
        return terms


def _nudged(step: float, rng: np.random.Generator, tensor: np.ndarray) -> np.ndarray:
    if not is_float(tensor.dtype):
        return tensor
    values = tensor.astype(np.float64)
    return np.asarray(values + step * np.maximum(np.abs(values), 1) * rng.choice((-1, 1), tensor.shape))
