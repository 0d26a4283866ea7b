"""Gives random inputs the structure that real tensors have and uniform data never does."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from npusim.errors import require_known
from npusim.host.inputs.data import DEFAULT_RANGE
from npusim.host.interface import OperatorBase
from npusim.host.spec import each, mapped
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import iinfo, is_float

#: How much larger the outlier is than the rest.
_OUTLIER = 64


@dataclass
class _Draw:
    """What a structure needs to know of one input."""

    low: float
    high: float
    rng: np.random.Generator
    #: The highest rank of any input.
    rank: int

    @property
    def zero(self) -> float:
        """The value in the range that is nearest to zero."""
        return min(max(0, self.low), self.high)

    def first_slices(self, values: np.ndarray) -> np.ndarray:
        """The first slice along each axis: a row, a column, a channel, a sample. A lone vector is one row."""
        chosen = np.full(values.shape, self.rank <= 1)
        for axis in range(values.ndim):
            np.moveaxis(chosen, axis, 0)[0] = True
        return chosen


def _zeros(values: np.ndarray, draw: _Draw) -> np.ndarray:
    return np.where(draw.first_slices(values), draw.zero, values)


def _constant(values: np.ndarray, draw: _Draw) -> np.ndarray:
    return np.where(draw.first_slices(values), values.flat[0], values)


def _ties(values: np.ndarray, draw: _Draw) -> np.ndarray:
    """Three values, the same in all inputs of one range."""
    return draw.rng.choice(draw.low + (draw.high - draw.low) * np.array([0.15, 0.6, 0.9]), values.shape)


def _outlier(values: np.ndarray, draw: _Draw) -> np.ndarray:
    """The last element at the far end of the range, and the others small."""
    values = np.asarray(draw.zero + (values - draw.zero) / _OUTLIER)
    values.flat[-1] = max(draw.high, draw.low, key=abs)
    return values


def _short(values: np.ndarray, draw: _Draw) -> np.ndarray:
    """Values of 1 to 13 significant bits, many of which lie halfway between two of a narrower type."""
    fraction, exponent = np.frexp(values)
    bits = draw.rng.integers(1, 14, values.shape)
    return np.ldexp(np.trunc(np.ldexp(fraction, bits)), exponent - bits)


STRUCTURES: dict[str, Callable[[np.ndarray, _Draw], np.ndarray]] = {
    "zeros": _zeros,
    "constant": _constant,
    "ties": _ties,
    "outlier": _outlier,
    "short": _short,
}


def with_structure(
    operator: OperatorBase,
    tensors: Mapping[str, Any],
    structure: str,
    seed: int,
    ranges: Mapping[str, tuple[float, float]],
) -> dict[str, Any]:
    """`tensors` with one of the STRUCTURES, each within its range. Those that the tiling reads stay as they are."""
    require_known("structure", [structure], STRUCTURES)
    items = [item for item in operator.inputs if item.name in tensors and not item.value]
    rank = max((tensor.ndim for item in items for tensor in each(tensors[item.name])), default=0)
    result = dict(tensors)
    for item in items:
        low, high = ranges.get(item.name) or item.range or DEFAULT_RANGE
        draw = _Draw(low, high, np.random.default_rng([seed, operator.inputs.index(item), 2]), rank)
        result[item.name] = mapped(lambda array: _changed(array, structure, draw), tensors[item.name])  # noqa: B023
    return result


def _changed(array: np.ndarray, structure: str, draw: _Draw) -> np.ndarray:
    if not array.size:
        return array
    values = np.asarray(STRUCTURES[structure](array.astype(np.float64), draw))
    if is_float(array.dtype):
        with np.errstate(all="ignore"):
            return np.asarray(round_to(np.asarray(np.clip(values, draw.low, draw.high)), array.dtype))
    least, most = (0, 1) if array.dtype == np.bool_ else (iinfo(array.dtype).min, iinfo(array.dtype).max)
    whole = np.clip(np.rint(values), max(least, np.ceil(draw.low)), min(most, np.floor(draw.high)))
    return np.asarray(whole).astype(array.dtype)
