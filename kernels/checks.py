"""Argument checks that the built-in operators share. They serve Python, the command line and aclnn alike."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

import npusim

MAX_RANK = 8
FLOATS = (np.float32, np.float16, "bfloat16")


def as_float32(name: str, value: Any) -> np.float32:
    """An attribute as a kernel gets it. Any number will do: a large one rounds to infinity."""
    if not isinstance(value, Real):
        raise npusim.InputError(f"attribute {name} is a number, not {value!r}")
    try:
        with np.errstate(over="ignore"):
            return np.float32(float(value))
    except OverflowError:
        raise npusim.InputError(f"attribute {name} is too large for a double") from None


def as_int64(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or not -(2**63) <= int(value) < 2**63:
        raise npusim.InputError(f"attribute {name} is a 64-bit integer, not {value!r}")
    return int(value)


def check_rank(name: str, spec: Any) -> None:
    if spec.ndim > MAX_RANK:
        raise npusim.InputError(f"'{name}' has rank {spec.ndim}, but at most {MAX_RANK} is allowed")


def check_same_shape(specs: dict[str, npusim.Spec]) -> None:
    (first, model), *others = specs.items()
    for name, spec in others:
        if spec.shape != model.shape:
            shapes = f"'{first}' has {list(model.shape)} and '{name}' has {list(spec.shape)}"
            raise npusim.InputError(f"the shapes must be equal, with no broadcasting, but {shapes}")


def like_the_inputs(ctx: npusim.TilingContext) -> npusim.Spec:
    """The output of an element-wise operator."""
    for name, spec in ctx.inputs.items():
        check_rank(name, spec)
    check_same_shape(dict(ctx.inputs))
    return next(iter(ctx.inputs.values()))


def reduced_axes(dim: Any, rank: int) -> tuple[int, ...]:
    """The axes that `dim` names, ascending. None or an empty list means all; a scalar has the axis 0 or -1."""
    axes = [] if dim is None else list(dim) if np.iterable(dim) and not isinstance(dim, str) else [dim]
    span = max(rank, 1)
    for axis in axes:
        if not isinstance(axis, Integral) or not -span <= int(axis) < span:
            raise npusim.InputError(
                f"dim {axis!r} is no axis of a tensor of rank {rank}: use {-span} to {span - 1}"
            )
    wrapped = sorted(int(axis) % span for axis in axes)
    if len(set(wrapped)) < len(wrapped):
        raise npusim.InputError(f"dim {axes} names an axis twice")
    return tuple(wrapped) if axes and rank else tuple(range(rank))


def reduced_shape(shape: tuple[int, ...], axes: tuple[int, ...], keepdim: bool) -> tuple[int, ...]:
    return tuple(
        1 if axis in axes else extent for axis, extent in enumerate(shape) if keepdim or axis not in axes
    )


def reduced_length(shape: tuple[int, ...], axes: tuple[int, ...]) -> int:
    return math.prod(shape[axis] for axis in axes)
