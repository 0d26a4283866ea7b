"""A study's inputs. Every variant gets the same numbers, rounded to its own dtypes."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from npusim.errors import InputError, require_known
from npusim.host.inputs.data import DEFAULT_RANGE, check_range, random_inputs, range_misfit
from npusim.host.inputs.edge_values import with_edge_values
from npusim.host.inputs.shapes import Shapes
from npusim.host.interface import OperatorBase
from npusim.host.spec import each, mapped
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import is_float
from npusim.studies.precision.shapes import specs_of
from npusim.studies.precision.variants import Variant

DISTRIBUTIONS = ("uniform", "normal", "log-uniform", "edge")

Range = tuple[float, float]

#: Where a range reaches zero, log-uniform sizes go down to this share of its far end.
_LEAST_SHARE = 2.0**-15


@dataclass(frozen=True)
class Samples:
    """Random inputs, and those that the caller gave. They make one piece."""

    operator: OperatorBase
    shapes: Shapes
    given: Mapping[str, Any]
    ranges: Mapping[str, Range]
    distribution: str
    seed: int

    def __post_init__(self) -> None:
        require_known("distribution", [self.distribution], DISTRIBUTIONS)
        for limits in self.ranges.values():
            check_range(*limits)

    def pieces(self, variant: Variant) -> int:
        return 1

    def piece(self, variant: Variant, number: int) -> dict[str, Any]:
        """The tensors of one launch, by input."""
        specs = {
            name: spec for name, spec in specs_of(self.shapes, variant).items() if name not in self.given
        }
        tensors = random_inputs(self.operator, specs, self.seed + number, self.ranges)
        if self.distribution == "edge":
            tensors = with_edge_values(self.operator, tensors, self.seed + number, self.ranges)
        for position, item in enumerate(self.operator.inputs):
            dtype, limits = variant.row[item.name], self.ranges.get(item.name) or item.range
            if limits and specs.get(item.name) is not None:
                range_misfit(item.name, dtype, *limits)  # `overflows` tells of a part that does not fit
            if item.name in self.given:
                tensors[item.name] = mapped(partial(_converted, item.name, dtype), self.given[item.name])
            elif self.distribution in _DRAWS and is_float(dtype):
                rng = np.random.default_rng([self.seed + number, position])
                draw = partial(_DRAWS[self.distribution], rng, limits)
                tensors[item.name] = mapped(partial(_drawn_like, draw), tensors[item.name])
        return {item.name: tensors[item.name] for item in self.operator.inputs}

    def overview(self, variant: Variant) -> dict[str, Any]:
        """The tensors of one launch that stands for all the pieces."""
        return self.piece(variant, 0)

    def overflows(self, variant: Variant) -> Iterator[str]:
        """The inputs with finite values, given or in their range, that are infinite in this variant's dtype."""
        for item in self.operator.inputs:
            dtype, limits = variant.row[item.name], self.ranges.get(item.name) or item.range
            if is_float(dtype) and self.shapes[item.name] is not None:
                arrays = each(self.given.get(item.name, np.array(limits or DEFAULT_RANGE, float)))
                if any((np.isinf(round_to(x, dtype)) & np.isfinite(x)).any() for x in arrays):
                    yield item.name

    def describe(self) -> dict[str, str]:
        """What each input holds."""
        described = {}
        for item in self.operator.inputs:
            if item.name in self.given:
                described[item.name] = "as given"
            elif self.shapes[item.name] is not None:
                limits = self.ranges.get(item.name) or item.range
                low, high = limits or DEFAULT_RANGE
                kind = "uniform" if self.distribution == "edge" else self.distribution
                text = (
                    "standard normal"
                    if (kind, limits) == ("normal", None)
                    else f"{kind} on [{low:g}, {high:g}]"
                )
                described[item.name] = text + " with edge values" * (self.distribution == "edge")
        return described


def _converted(name: str, dtype: np.dtype, array: np.ndarray) -> np.ndarray:
    converted = round_to(array, dtype)
    if not is_float(dtype) and not np.array_equal(converted, array):
        raise InputError(f"'{name}' has values that {dtype} cannot hold")
    with np.errstate(all="ignore"):
        if is_float(dtype) and np.isfinite(array).any() and not np.isfinite(converted).any():
            raise InputError(f"every value of '{name}' is too large for {dtype}")
    return converted


def _drawn_like(draw: Callable[[int], np.ndarray], model: np.ndarray) -> np.ndarray:
    return round_to(draw(model.size), model.dtype).reshape(model.shape)


def _normal(rng: np.random.Generator, limits: Range | None, count: int) -> np.ndarray:
    """Standard normal; within a range, its ends are three deviations from its middle, and none lies beyond."""
    values = rng.standard_normal(count)
    if limits is None:
        return values
    while (beyond := np.abs(values) > 3).any():
        values[beyond] = rng.standard_normal(np.count_nonzero(beyond))
    share = 0.5 + values / 6
    return limits[0] * (1 - share) + limits[1] * share


def _log_uniform(rng: np.random.Generator, limits: Range | None, count: int) -> np.ndarray:
    """Each binade is as likely as any other, and so is each sign that the range has."""
    low, high = limits or DEFAULT_RANGE
    ends = np.array([end for end in (low, high) if end] or [0.0])
    if low > 0 or high < 0:
        far, span = max(ends, key=abs), -abs(np.diff(np.log(np.abs(ends)))[0])
    else:
        far, span = rng.choice(ends, count), math.log(_LEAST_SHARE)
    with np.errstate(divide="ignore"):
        return np.clip(np.copysign(np.exp(np.log(np.abs(far)) + span * rng.random(count)), far), low, high)


_DRAWS = {"normal": _normal, "log-uniform": _log_uniform}
