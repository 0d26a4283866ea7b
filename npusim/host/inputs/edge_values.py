"""Inputs with the values that uniform random data almost never holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from npusim.host.inputs.data import DEFAULT_RANGE
from npusim.host.interface import OperatorBase
from npusim.host.spec import mapped
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import finfo, is_float

#: Where comparisons, signs and rounding to an integer turn.
_ROUND_NUMBERS = (0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, -1.5)
#: The share of elements replaced.
_SHARE = 0.25
#: In a float tensor of more elements than this, each end of the range stands alone.
_FEW = 64


def with_edge_values(
    operator: OperatorBase,
    tensors: Mapping[str, Any],
    seed: int = 0,
    ranges: Mapping[str, tuple[float, float]] | None = None,
) -> dict[str, Any]:
    """Copies of `tensors` in which about a quarter of the elements, and the last, are edge values.

    An input with a range, in `ranges` or its declaration, gets that range's ends and the zeros, halves and
    ones within it. One without also gets its dtype's extremes: the largest and smallest numbers, infinities
    and NaN. An input whose contents the tiling reads stays as it is.

    A longer float tensor with a range has that range's ends as its first and last elements, and its random
    values keep clear of them, so that a maximum or a minimum depends on those two. An odd seed swaps them.
    """
    result = dict(tensors)
    for position, item in enumerate(operator.inputs):
        if item.name in tensors and not item.value:
            rng = np.random.default_rng([seed, position, 1])
            limits = (ranges or {}).get(item.name) or item.range
            result[item.name] = mapped(lambda array: _sprinkled(array, limits, rng, seed), tensors[item.name])  # noqa: B023
    return result


def edge_values(dtype: np.dtype, limits: tuple[float, float] | None = None) -> np.ndarray:
    """The edge values of a dtype within `limits`; with none, its extremes too."""
    low, high = limits or DEFAULT_RANGE
    values = [value for value in (*_ROUND_NUMBERS, low, high) if low <= value <= high]
    if is_float(dtype):
        if limits is None:
            info = finfo(dtype)
            sizes = [float(info.max), float(info.smallest_normal), float(info.smallest_subnormal), np.inf]
            values += [*sizes, *(-size for size in sizes), np.nan]
        return round_to(np.array(values, np.float64), dtype)
    if dtype.kind not in "iu":
        return np.empty(0, dtype)
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = [int(value) for value in values if value == int(value) and least <= value <= most]
    return np.array(whole + ([least, most] if limits is None else []), dtype)


def _sprinkled(array: Any, limits: tuple[float, float] | None, rng: np.random.Generator, seed: int) -> Any:
    if not isinstance(array, np.ndarray) or not array.size:
        return array
    values = edge_values(array.dtype, limits)
    if not values.size:
        return array
    flat, ends = array.flatten(), None
    if limits and is_float(array.dtype) and flat.size > _FEW:
        ends = round_to(np.array(limits[:: -1 if seed % 2 else 1], np.float64), array.dtype)
        flat = round_to(flat.astype(np.float64) * (7 / 8) + (limits[0] / 16 + limits[1] / 16), array.dtype)
        values = values[:-2] if values.size > 2 else flat[:1]
    chosen = rng.random(flat.size, np.float32) < _SHARE
    chosen[-1] = True
    # Every value comes once before any comes twice.
    flat[chosen] = np.resize(
        np.concatenate([rng.permutation(values), rng.choice(values, 1021)]), np.count_nonzero(chosen)
    )
    if ends is not None:
        flat[[0, -1]] = ends
    return flat.reshape(array.shape)
