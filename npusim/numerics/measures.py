"""How far a result is from its golden value, and whether it passes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F64, UNSIGNED, is_float
from npusim.numerics.rounding import format_of, ulp_of

#: The vendor's limit on MERE. MARE may be ten times as much. It has none for float64, which gets float32's.
_THRESHOLDS = {
    "float64": 2.0**-13,
    "float32": 2.0**-13,
    "float16": 2.0**-10,
    "bfloat16": 2.0**-7,
    "float8_e4m3fn": 2.0**-3,
    "float8_e5m2": 2.0**-2,
}
_GUARD = 1e-7  # the vendor adds this to |golden| before it divides
_CHUNK = 1 << 14  # elements at a time: the float64 temporaries stay in the cache
_BUCKET_TOPS = np.array([0, *(1 << k for k in range(64)), 2**64 - 1], np.uint64)


def threshold(dtype: np.dtype) -> float:
    """The vendor's limit on MERE for a float type."""
    return _THRESHOLDS[dtype.name]


@dataclass(frozen=True)
class Tolerance:
    """An element must have |actual - golden| <= atol + rtol * |golden|, and a boolean must be equal.

    `outliers` is the share of elements that may miss that: an integer by 1 at most, a float by any finite amount.
    """

    rtol: float
    atol: float
    outliers: float = 0.0

    def __post_init__(self) -> None:
        for name, value in (("rtol", self.rtol), ("atol", self.atol), ("outliers", self.outliers)):
            if not isinstance(value, (int, float, np.integer, np.floating)) or not 0 <= value < np.inf:
                raise InputError(f"a tolerance's {name} must be a finite number, 0 or more, not {value!r}")
        if self.outliers >= 1:
            raise InputError(f"outliers is a share below 1, such as 0.01 for 1%, not {self.outliers!r}")

    def most_outliers(self, count: int) -> int:
        """How many of `count` elements may miss it."""
        return int(round(self.outliers * count, 6))  # 0.29 * 100 is a little under 29


@dataclass(frozen=True)
class Accuracy:
    """The errors of one output, and the verdict."""

    ok: bool
    #: The mean and the maximum, over all elements, of |actual - golden| / (|golden| + 1e-7).
    #: A NaN or an infinity counts as 0 where it belongs, and as infinity elsewhere.
    mere: float
    mare: float
    #: The largest `ulp_distance` from the golden value rounded to the dtype.
    max_ulp: int
    count: int
    #: Elements that the verdict passed over: outside the dtype's normal range, and within 1 ULP.
    left_out: int
    nan_mismatches: int
    inf_mismatches: int
    #: The share of elements that equal the golden value rounded to the dtype.
    correctly_rounded: float
    #: The mean of actual - golden, in ULPs of the golden value.
    bias_ulp: float
    #: The flat index of the element that did worst by the criterion. None for an empty output.
    worst_index: int | None
    worst_actual: float | None
    worst_golden: float | None
    #: Why it failed; empty if it passed.
    reason: str
    #: The criterion applied.
    standard: str
    #: (top, elements) for each bucket of ULP distances that has any. The tops are 0, 1, 2, 4, 8...
    ulp_histogram: tuple[tuple[int, int], ...] = ()
    #: Elements that miss the tolerance, but by no more than an outlier may.
    outliers: int = 0
    #: Elements that are rightly infinite or NaN, and so test nothing; and those of them whose golden value is
    #: finite but too large for the dtype.
    non_finite: int = 0
    overflowed: int = 0
    #: MERE and MARE as the vendor's standard judged them, without the elements left out.
    judged_mere: float | None = None
    judged_mare: float | None = None

    @property
    def all_overflowed(self) -> bool:
        """The dtype is too narrow for this result: no element is finite, so a pass says nothing."""
        return self.overflowed > 0 and self.non_finite == self.count


def ulp_distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The number of representable steps between the elements of two arrays of one dtype, as uint64.

    The two zeros are equal, and so are all NaNs. A NaN is 2^bits - 1 steps from any number.
    """
    a, b = np.asarray(a), np.asarray(b)
    if a.dtype != b.dtype:
        raise InputError(f"a distance in ULPs needs one dtype, not {a.dtype.name} and {b.dtype.name}")
    x, y = _rank(a), _rank(b)
    unsigned = UNSIGNED[a.itemsize]
    with np.errstate(all="ignore"):
        steps = (np.maximum(x, y) - np.minimum(x, y)).view(unsigned)
        if is_float(a.dtype):
            a_nan, b_nan = np.isnan(a), np.isnan(b)
            if a_nan.any() or b_nan.any():
                steps = np.where(a_nan != b_nan, ~unsigned.type(0), steps * ~a_nan)
    return steps.astype(np.uint64)


def _rank(values: np.ndarray) -> np.ndarray:
    """Integers of the same size that go up by one from each value to the next."""
    if not is_float(values.dtype):
        return values if values.dtype.kind in "iu" else values.astype(np.int8)
    bits = values.view(f"i{values.itemsize}")
    negative = bits >> (8 * values.itemsize - 1)  # -1 or 0
    return ((bits & np.iinfo(bits.dtype).max) ^ negative) - negative


@dataclass(frozen=True)
class _Worst:
    #: 2 for a misplaced NaN, 1 for a misplaced infinity, else 0: the order in which the verdict gives its reason.
    gravity: int
    score: float
    index: int
    actual: float
    golden: float


class Meter:
    """Measures a result piece by piece. Indices count through the pieces in the order given."""

    _COUNTS = (
        "count",
        "left_out",
        "nan_mismatches",
        "inf_mismatches",
        "outliers",
        "non_finite",
        "overflowed",
    )
    _SUMS = (*_COUNTS, "_failures", "_bias_count", "_error_sum", "_judged_sum", "_bias_sum", "_buckets")
    _MAXIMA = ("_mare", "_max_ulp")

    def __init__(self, dtype: np.dtype, tolerance: Tolerance | None = None) -> None:
        self.dtype = np.dtype(dtype)
        if not is_float(self.dtype) and self.dtype.kind not in "iub" and self.dtype != "int4":
            raise InputError(f"cannot measure the accuracy of {self.dtype.name} values")
        self.tolerance = tolerance
        self.count = self.left_out = self.nan_mismatches = self.inf_mismatches = 0
        self.outliers = self.non_finite = self.overflowed = 0
        self._failures = self._max_ulp = self._bias_count = 0
        self._error_sum = self._judged_sum = self._bias_sum = self._mare = 0.0
        self._buckets = np.zeros(_BUCKET_TOPS.size, np.int64)
        self._worst: _Worst | None = None

    def add(self, actual: np.ndarray, golden: np.ndarray) -> None:
        """Take in more elements. `golden` has the same shape, and any real dtype."""
        actual, golden = np.asarray(actual), np.asarray(golden)
        if actual.dtype != self.dtype:
            raise InputError(f"expected {self.dtype.name} values to measure, not {actual.dtype.name}")
        if actual.shape != golden.shape:
            raise InputError(f"the result has shape {actual.shape}, but the golden one has {golden.shape}")
        if not is_float(golden.dtype) and golden.dtype.kind not in "iubf" and golden.dtype != "int4":
            raise InputError(f"the golden result must hold real numbers, not {golden.dtype.name}")
        judge = self._judge_floats if is_float(self.dtype) else self._judge_integers
        with np.errstate(all="ignore"):
            for got, wanted in zip(_chunks(actual), _chunks(golden), strict=True):
                misplaced = self.nan_mismatches + self.inf_mismatches
                scores = judge(got, wanted)
                gravity, i = 0, int(scores.argmax())
                if self.nan_mismatches + self.inf_mismatches > misplaced:
                    gravity, i = _first_misplaced(got, round_to(wanted, self.dtype))
                values = got[i].item(), wanted[i].item()
                self._consider(_Worst(gravity, float(scores[i]), self.count + i, *values))
                self.count += got.size

    def merge(self, other: "Meter") -> None:
        """Take in all that `other` has seen, as if it came next."""
        if (other.dtype, other.tolerance) != (self.dtype, self.tolerance):
            raise InputError("only meters of one dtype and one tolerance can be merged")
        if other._worst is not None:
            self._consider(replace(other._worst, index=self.count + other._worst.index))
        for name in self._SUMS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for name in self._MAXIMA:
            setattr(self, name, max(getattr(self, name), getattr(other, name)))

    @property
    def histogram(self) -> dict[int, int]:
        """How many elements are 0, 1, 2, 3 to 4, 5 to 8... ULPs off, by the top of each bucket in use."""
        return {int(top): int(n) for top, n in zip(_BUCKET_TOPS, self._buckets, strict=True) if n}

    def result(self) -> Accuracy:
        """The figures and the verdict for all the elements so far."""
        reason, worst = self._reason(), self._worst
        judged_mere, judged_mare = self._judged() or (None, None)
        return Accuracy(
            ok=not reason,
            mere=self._error_sum / max(self.count, 1),
            mare=self._mare,
            max_ulp=self._max_ulp,
            count=self.count,
            left_out=self.left_out,
            nan_mismatches=self.nan_mismatches,
            inf_mismatches=self.inf_mismatches,
            correctly_rounded=int(self._buckets[0]) / self.count if self.count else 1.0,
            bias_ulp=self._bias_sum / max(self._bias_count, 1),
            worst_index=worst.index if worst else None,
            worst_actual=worst.actual if worst else None,
            worst_golden=worst.golden if worst else None,
            reason=reason,
            standard=self._standard(),
            ulp_histogram=tuple(self.histogram.items()),
            outliers=self.outliers,
            non_finite=self.non_finite,
            overflowed=self.overflowed,
            judged_mere=judged_mere,
            judged_mare=judged_mare,
        )

    def _consider(self, candidate: _Worst) -> None:
        worst = self._worst
        if worst is None or (candidate.gravity, candidate.score) > (worst.gravity, worst.score):
            self._worst = candidate

    def _record(self, errors: np.ndarray, steps: np.ndarray, bias: np.ndarray) -> None:
        self._error_sum += float(errors.sum())
        self._mare = max(self._mare, float(errors.max()))
        self._bias_sum += float(bias.sum())
        self._bias_count += bias.size
        most = int(steps.max())
        self._max_ulp = max(self._max_ulp, most)
        buckets = steps.view(np.int64) if most <= 2 else _BUCKET_TOPS.searchsorted(steps)
        self._buckets += np.bincount(buckets, minlength=_BUCKET_TOPS.size)

    def _judge_integers(self, actual: np.ndarray, golden: np.ndarray) -> np.ndarray:
        """Record a chunk, and return how bad each element is."""
        wrong = actual != golden
        wanted = golden.astype(F64)
        difference = actual.astype(F64) - wanted
        steps = np.maximum(ulp_distance(actual, golden.astype(self.dtype)), wrong)
        errors = np.nan_to_num(np.abs(difference) / (np.abs(wanted) + _GUARD), nan=np.inf, posinf=np.inf)
        self._record(errors, steps, difference[np.isfinite(difference)])
        if self.tolerance is None:
            self._failures += int(np.count_nonzero(wrong))
            return steps
        # float64 cannot tell large 64-bit integers apart, and `steps` is of no use where the golden value does not fit.
        distance = np.where(golden.astype(self.dtype) == golden, steps, np.abs(difference))
        allowed = 0 if self.dtype.kind == "b" else self.tolerance.atol + self.tolerance.rtol * np.abs(wanted)
        excess = np.nan_to_num(distance - allowed, nan=np.inf, posinf=np.inf)
        self._count_misses(excess > 0, excess > 1)
        return excess

    def _count_misses(self, missed: np.ndarray, too_far: np.ndarray) -> None:
        assert self.tolerance is not None
        failures = int(np.count_nonzero(too_far if self.tolerance.outliers else missed))
        self._failures += failures
        self.outliers += int(np.count_nonzero(missed)) - failures

    def _judge_floats(self, actual: np.ndarray, golden: np.ndarray) -> np.ndarray:
        """Record a chunk, and return how bad each element is."""
        rounded = round_to(golden, self.dtype)
        steps = ulp_distance(actual, rounded)
        got, wanted = actual.astype(F64), golden.astype(F64)
        size, difference = np.abs(wanted), got - wanted
        bias = difference / ulp_of(wanted, self.dtype)
        distance = np.abs(difference)
        errors = distance / (size + _GUARD)
        special = ~(np.isfinite(actual) & np.isfinite(rounded))
        if special.any():
            misplaced = special & (steps != 0)
            nans = int(np.count_nonzero(np.isnan(actual) != np.isnan(rounded)))
            self.nan_mismatches += nans
            self.inf_mismatches += int(np.count_nonzero(misplaced)) - nans
            distance[special] = errors[special] = np.where(misplaced[special], np.inf, 0)
            bias = bias[~special]
            self.non_finite += int(np.count_nonzero(special & ~misplaced))
            self.overflowed += int(np.count_nonzero(special & ~misplaced & np.isfinite(wanted)))
        self._record(errors, steps, bias)
        if self.tolerance is None:
            return self._by_standard(errors, steps, size)
        allowed = self.tolerance.atol + self.tolerance.rtol * np.where(special, 0, size)
        self._count_misses(distance > allowed, distance == np.inf)
        return np.where(distance == 0, 0, distance / allowed)

    def _by_standard(self, errors: np.ndarray, steps: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The errors that count towards the verdict."""
        form = format_of(self.dtype)
        abnormal = (size < form.smallest_normal) | (size > form.largest)
        if abnormal.any():
            # A zero or an infinity that the golden result has too is plainly right, and needs no excuse.
            plain = (steps == 0) & ((size == 0) | (size == np.inf))
            excused = abnormal & (steps <= 1) & (errors < np.inf) & ~plain
            self.left_out += int(np.count_nonzero(excused))
            errors = np.where(excused, 0, errors)
        self._judged_sum += float(errors.sum())
        return errors

    def _standard(self) -> str:
        tolerance, integers = self.tolerance, not is_float(self.dtype)
        if tolerance is not None:
            rule = f"|actual - golden| <= {tolerance.atol:g} + {tolerance.rtol:g} * |golden|"
            if self.dtype.kind == "b" or (integers and not tolerance.atol and not tolerance.rtol):
                rule = "every element equal"
            outliers = f", but {100 * tolerance.outliers:g}% may miss that{' by 1' * integers}"
            return rule + outliers if tolerance.outliers else rule
        if integers:
            return "every element equal"
        limit = threshold(self.dtype)
        return f"MERE < {limit:.3g} and MARE < {10 * limit:.3g}"

    def _reason(self) -> str:
        if self.nan_mismatches:
            return f"NaN on one side only in {self.nan_mismatches} of {self.count} elements"
        if self.inf_mismatches:
            return f"an infinity on one side only in {self.inf_mismatches} of {self.count} elements"
        if self._failures:
            what = "outside the tolerance" if self.tolerance else "different"
            what += " by more than an outlier may be" if self.tolerance and self.tolerance.outliers else ""
            return (
                f"{self._failures} of {self.count} elements {'is' if self._failures == 1 else 'are'} {what}"
            )
        if self.tolerance and self.outliers > (most := self.tolerance.most_outliers(self.count)):
            verb = "is" if self.outliers == 1 else "are"
            return (
                f"{self.outliers} of {self.count} elements {verb} outside the tolerance, which allows {most}"
            )
        if (judged := self._judged()) is None:
            return ""
        limit = threshold(self.dtype)
        figures = (("MERE", judged[0], limit), ("MARE", judged[1], 10 * limit))
        failed = [
            f"{name} {value:.3g} is not under {top:.3g}" for name, value, top in figures if value >= top
        ]
        scope = f" (without the {self.left_out} left out)" if failed and self.left_out else ""
        return " and ".join(failed) + scope

    def _judged(self) -> tuple[float, float] | None:
        """The MERE and MARE that the vendor's standard judges, where it applies."""
        if self._worst is None or not is_float(self.dtype) or self.tolerance is not None:
            return None
        return self._judged_sum / max(self.count - self.left_out, 1), self._worst.score


def _first_misplaced(actual: np.ndarray, rounded: np.ndarray) -> tuple[int, int]:
    """The gravity and index of the first misplaced NaN, or else of the first misplaced infinity."""
    nans = np.isnan(actual) != np.isnan(rounded)
    if nans.any():
        return 2, int(nans.argmax())
    return 1, int(((np.isinf(actual) | np.isinf(rounded)) & (actual != rounded)).argmax())


def _chunks(values: np.ndarray) -> Iterator[np.ndarray]:
    """`values` in C order, as 1-D pieces of bounded size. The cuts depend on the shape alone."""
    if values.size <= _CHUNK:
        if values.size:
            yield values.reshape(-1)
        return
    rows = _CHUNK // (values.size // len(values))
    for start in range(0, len(values), max(rows, 1)):
        yield from _chunks(values[start : start + rows] if rows else values[start])


def measure(actual: np.ndarray, golden: Any, tolerance: Tolerance | None = None) -> Accuracy:
    """Judge `actual` against a more precise `golden` result, by the vendor's standard or by `tolerance`."""
    meter = Meter(np.asarray(actual).dtype, tolerance)
    meter.add(actual, golden)
    return meter.result()
