"""Makes the data that a case describes. The same generator state gives the same bytes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.formats.cases.model import Tensor, Values
from npusim.formats.tensors import load_tensor
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import as_dtype, finfo, iinfo, is_float

_CHUNK = 1 << 16  # elements drawn at a time, in float64
_POSITIVE = 1e-4  # the least that a beta parameter can be


def make_tensor(tensor: Tensor, rng: np.random.Generator) -> np.ndarray:
    """The array that `tensor` describes; a read-only view if it has strides."""
    dtype = as_dtype(tensor.dtype)
    if dtype.kind == "c":
        raise InputError("complex data are not supported")
    if tensor.values.kind == "file":
        return load_tensor(tensor.values.parameters[0], dtype, tensor.shape)
    with np.errstate(all="ignore"):
        flat = _draw(tensor.values, dtype, tensor.storage_size, rng)
    if tensor.strides is None or not tensor.size:
        return flat.reshape(tensor.shape)
    steps = [
        step * dtype.itemsize if n > 1 else 0 for n, step in zip(tensor.shape, tensor.strides, strict=True)
    ]
    view = np.ndarray(tensor.shape, dtype, flat.view(np.uint8).data, tensor.offset * dtype.itemsize, steps)
    view.flags.writeable = False
    return view


def make_value(value: Any, rng: np.random.Generator) -> Any:
    """An attribute's value, with whatever is to be drawn in it drawn."""
    if isinstance(value, tuple):
        return tuple(make_value(item, rng) for item in value)
    return make_tensor(value, rng).item() if isinstance(value, Tensor) else value


def _draw(values: Values, dtype: np.dtype, count: int, rng: np.random.Generator) -> np.ndarray:
    if values.kind == "listed":
        return _exactly(values.parameters, dtype)
    first, second = values.parameters[:2]
    extras = values.extras
    if values.kind == "uniform" and not first < second:
        flat = np.full(count, _exactly((first,), dtype)[0], dtype)
    elif values.kind == "uniform" and not is_float(dtype):
        flat = _integers(first, second, dtype, count, rng)
    else:
        sample = _sampler(values, dtype, rng)
        flat = np.empty(count, dtype)
        step = max(count, 1) if values.kind == "softmax" else _CHUNK
        for start in range(0, count, step):
            flat[start : start + step] = _narrowed(sample(min(step, count - start)), dtype)
    if values.kind == "uniform" and first < second:
        extras += tuple(end for end in (first, second) if math.isinf(end))
    if extras := extras[:count]:
        flat[rng.choice(count, len(extras), replace=False)] = _exactly(extras, dtype)
    return flat


def _limits(dtype: np.dtype) -> tuple[Any, Any]:
    if is_float(dtype):
        return -float(finfo(dtype).max), float(finfo(dtype).max)
    return (0, 1) if dtype == np.bool_ else (int(iinfo(dtype).min), int(iinfo(dtype).max))


def _clipped(value: Any, dtype: np.dtype) -> Any:
    lowest, highest = _limits(dtype)
    return 0 if math.isnan(value) else min(max(value, lowest), highest)


def _exactly(values: tuple[Any, ...], dtype: np.dtype) -> np.ndarray:
    """Given values as `dtype`. An integer type takes NaN as 0, and stops at its limits."""
    if is_float(dtype) or dtype == np.bool_:
        return round_to(np.array(values, np.float64), dtype)
    return np.array([int(_clipped(value, dtype)) for value in values], dtype)


def _narrowed(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if is_float(dtype):
        return round_to(values, dtype)
    if dtype == np.bool_:
        return values > 0
    lowest, highest = _limits(dtype)
    top = float(highest) if highest < 2**53 else math.nextafter(float(highest), 0)
    return np.clip(np.rint(values), lowest, top).astype(dtype)


def _integers(low: float, high: float, dtype: np.dtype, count: int, rng: np.random.Generator) -> np.ndarray:
    least, most = sorted((math.ceil(_clipped(low, dtype)), math.floor(_clipped(high, dtype))))
    drawn_as = dtype if dtype.kind in "iu" else np.dtype(np.int8)
    return rng.integers(least, most, count, drawn_as, endpoint=True).astype(dtype, copy=False)


def _sampler(values: Values, dtype: np.dtype, rng: np.random.Generator) -> Callable[[int], np.ndarray]:
    """A function from a count to that many float64 values."""
    first, second = values.parameters[:2]
    if values.kind == "normal":
        mean, std = rng.uniform(first, second), abs(rng.uniform(*values.parameters[2:]))
        return lambda n: rng.normal(mean, std, n)
    if values.kind == "laplace":
        return lambda n: rng.laplace(first, second, n)
    if values.kind == "beta":
        return lambda n: rng.beta(max(abs(first), _POSITIVE), max(second, _POSITIVE), n)
    low, high = float(_clipped(first, dtype)), float(_clipped(second, dtype))

    def spread(share: np.ndarray) -> np.ndarray:
        return np.clip(low * (1 - share) + high * share, low, high)  # high - low can overflow

    if values.kind == "triangular":
        peak = rng.random()
        return lambda n: spread(rng.triangular(0, peak, 1, n))
    return lambda n: _FUNCTIONS[values.kind](spread(rng.random(n)))


def _softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max())
    return powers / powers.sum()


_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "uniform": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softmax": _softmax,
    "tanh": np.tanh,
}
