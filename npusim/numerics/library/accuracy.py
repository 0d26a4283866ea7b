"""The measured error of each library function against float64."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F64, as_dtype, is_float
from npusim.numerics.library.catalog import FUNCTIONS, Function
from npusim.numerics.measures import Accuracy, measure
from npusim.numerics.rules import Rules

#: The range of each input, where it is not [-10, 10] cut to the function's domain.
_LOGARITHM = ((0.001, 1000.0),)
_RANGES = {
    **dict.fromkeys(("Log", "Log2", "Log10"), _LOGARITHM),
    "Power": ((0.1, 10.0), (-4.0, 4.0)),
    "Fmod": ((-10.0, 10.0), (0.5, 4.0)),
}


@dataclass(frozen=True)
class Measurement:
    """One function's error on uniform random inputs."""

    function: str
    #: The algorithm named by a `config`, or "" for the default one.
    algorithm: str
    dtype: np.dtype
    ranges: tuple[tuple[float, float], ...]
    max_absolute: float
    #: MERE, MARE, the error in ULPs and the verdict of the vendor's standard.
    accuracy: Accuracy


def measure_library(
    rules: Rules, samples: int = 50_000, seed: int = 0, functions: Mapping[str, Function] = FUNCTIONS
) -> list[Measurement]:
    """The error of every function, algorithm and float type of the chip with `rules`."""
    return [
        measure_function(function, dtype, rules, algorithm, samples, seed)
        for function in functions.values()
        for algorithm in ("", *(function.algorithms if rules.library == "register" else ()))
        for dtype in map(as_dtype, function.dtypes(rules, algorithm))
        if is_float(dtype)
    ]


def measure_function(
    function: Function,
    dtype: np.dtype,
    rules: Rules,
    algorithm: str = "",
    samples: int = 50_000,
    seed: int = 0,
) -> Measurement:
    """The error of one function. The inputs are rounded to `dtype` before either side sees them."""
    low, high = function.domain
    ranges = _RANGES.get(function.name, ((max(low, -10.0), min(high, 10.0)),) * function.inputs)
    random = np.random.default_rng(seed)
    inputs = [round_to(random.uniform(*bounds, samples), dtype) for bounds in ranges]
    actual = np.empty(samples, dtype)
    with np.errstate(all="ignore"):
        function.program(dtype, rules, algorithm)(*inputs, actual)
    golden = function.ideal(*[values.astype(F64) for values in inputs])
    worst = float(np.abs(actual.astype(F64) - golden).max())
    return Measurement(function.name, algorithm, dtype, ranges, worst, measure(actual, golden))
