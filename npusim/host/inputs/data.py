"""Seeded random inputs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.host.interface import OperatorBase
from npusim.host.spec import Spec, each, mapped, require_memory
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import dtype_name, finfo, is_float

DEFAULT_RANGE = (-2.0, 2.0)

_CHUNK = 1 << 15  # elements at a time: the float64 temporaries stay in the cache


def check_range(low: float, high: float) -> None:
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise InputError(f"a range goes from a finite low to a finite high, not {low}:{high}")


def range_misfit(name: str, dtype: np.dtype, low: float, high: float) -> str:
    """What is lost where a range goes beyond a dtype; nothing if it fits. Raises InputError if all is lost."""
    check_range(low, high)
    where = f"the range {low:g}:{high:g} of '{name}'"
    if (
        dtype.kind in "iu"
        and not np.iinfo(dtype).min <= math.ceil(low) <= math.floor(high) <= np.iinfo(dtype).max
    ):
        return f"{where} goes beyond {dtype}, so values are drawn only from the part that fits"
    if not is_float(dtype):
        return ""
    ends, largest = round_to(np.array([low, high], float), dtype).astype(float), float(finfo(dtype).max)
    if not ends.any() and (low or high):
        raise InputError(f"every value in {where} is 0 as {dtype}, so nothing would be tested")
    if not np.isfinite(ends).any() and (low > 0 or high < 0):
        raise InputError(f"no {dtype} lies in {where}: the largest is {largest:g}")
    if np.isfinite(ends).all():
        return ""
    return (
        f"{where} goes beyond {dtype}, whose largest value is {largest:g}; the inputs past that test nothing"
    )


def random_tensor(spec: Spec, rng: np.random.Generator, low: float = -2.0, high: float = 2.0) -> np.ndarray:
    """Values uniform between `low` and `high`, both included for integers."""
    check_range(low, high)
    require_memory(spec.nbytes, f"a tensor of {spec}")
    if spec.dtype == np.bool_:
        return rng.integers(0, 2, spec.shape, dtype=np.bool_)
    if dtype_name(spec.dtype).startswith("complex"):
        parts = random_tensor(Spec(2 * spec.size, f"float{4 * spec.dtype.itemsize}"), rng, low, high)
        return parts.view(spec.dtype).reshape(spec.shape)
    if not is_float(spec.dtype):
        if spec.dtype.kind not in "iu":
            raise InputError(f"cannot draw random {dtype_name(spec.dtype)}; give the values with --input")
        limits = np.iinfo(spec.dtype)
        first, last = max(math.ceil(low), limits.min), min(math.floor(high), limits.max)
        if first > last:
            raise InputError(f"no {spec.dtype} lies in the range {low}:{high}")
        return np.asarray(rng.integers(first, last, spec.shape, dtype=spec.dtype, endpoint=True))
    values = np.empty(spec.size, spec.dtype)
    with np.errstate(all="ignore"):
        for start in range(0, spec.size, _CHUNK):
            share = rng.random(min(_CHUNK, spec.size - start))
            values[start : start + _CHUNK] = round_to(low * (1 - share) + high * share, spec.dtype)
    return values.reshape(spec.shape)


def random_inputs(
    operator: OperatorBase,
    specs: Mapping[str, Any],
    seed: int = 0,
    ranges: Mapping[str, tuple[float, float]] | None = None,
) -> dict[str, Any]:
    """An array for each Spec in `specs`, by input name. Each input has its own stream of the seed."""
    if seed < 0:
        raise InputError(f"a seed cannot be negative: {seed}")
    everything = [spec for value in specs.values() for spec in each(value)]
    # The golden comparison needs float64 copies of the inputs, and a few temporaries of that size.
    require_memory(sum(spec.nbytes + 24 * spec.size for spec in everything), "this shape")
    tensors = {}
    for position, item in enumerate(operator.inputs):
        if item.name in specs:
            rng = np.random.default_rng([seed, position])
            low, high = (ranges or {}).get(item.name) or item.range or DEFAULT_RANGE
            tensors[item.name] = mapped(lambda spec: random_tensor(spec, rng, low, high), specs[item.name])  # noqa: B023
    return tensors
