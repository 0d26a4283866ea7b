"""Argument checks that the built-in operators share. They serve Python, the command line and aclnn alike."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import npusim

MAX_RANK = 8


def check_rank(name: str, spec: npusim.Spec) -> None:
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
    axes = [] if dim is None else list(dim) if isinstance(dim, Iterable) else [dim]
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
