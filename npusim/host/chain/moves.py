"""The steps of a chain that only move data. They change no bits, so the host makes them, as views where it can."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.host.chain.specs import movable
from npusim.host.spec import Spec, Tensor, as_tensor, require_memory, spec_of
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import is_float


@dataclass(frozen=True)
class Move:
    """One such step, as a run lists it. No kernel is simulated for it, and it adds no time."""

    #: The vendor's name: BroadcastTo, Contiguous, Fill or Transpose.
    name: str
    source: Spec | None
    result: Spec
    #: The permutation of a Transpose, or the value of a Fill.
    argument: str = ""

    def __str__(self) -> str:
        argument = f"({self.argument})" if self.argument else ""
        return f"{self.name}{argument}: {self.source or 'a constant'} -> {self.result}"


class Moves:
    """Each method takes an array or a Spec, and returns the same kind. One with nothing to do is not listed."""

    def __init__(self, dry: bool, note: Callable[[Move], None]) -> None:
        self.dry = dry
        self._note = note

    def reshape(self, tensor: Any, shape: Sequence[int]) -> Tensor:
        """The same elements in another shape, of which one extent may be -1.

        That is no step on the device; here it may copy a strided view.
        """
        source = as_tensor(tensor, "reshape's tensor")
        extents = list(shape) if np.iterable(shape) else [shape]
        if extents.count(-1) == 1 and (others := -math.prod(extents)) > 0:
            extents[extents.index(-1)] = source.size // others
        result = Spec(extents, source.dtype)
        if result.size != source.size:
            raise InputError(f"cannot reshape {spec_of(source)} to {np.ravel(shape).tolist()}")
        return movable(result) if isinstance(source, Spec) else source.reshape(result.shape)

    def broadcast(self, tensor: Any, shape: Sequence[int]) -> Tensor:
        """BroadcastTo, by NumPy's rule. The result is a view: it takes no memory."""
        source = as_tensor(tensor, "broadcast's tensor")
        result = Spec(shape, source.dtype)
        pairs = zip(source.shape[::-1], result.shape[::-1], strict=False)
        if source.ndim > result.ndim or any(old not in (1, new) for old, new in pairs):
            raise InputError(f"cannot broadcast {spec_of(source)} to {list(result.shape)}")
        if source.shape == result.shape:
            return source
        self._note(Move("BroadcastTo", spec_of(source), result))
        return movable(result) if isinstance(source, Spec) else np.broadcast_to(source, result.shape)

    def transpose(self, tensor: Any, permutation: Sequence[int]) -> Tensor:
        """Axis i of the result is axis `permutation[i]` of `tensor`. The result is a view."""
        source = as_tensor(tensor, "transpose's tensor")
        order = [axis + source.ndim * (axis < 0) for axis in map(operator.index, permutation)]
        if sorted(order) != list(range(source.ndim)):
            raise InputError(f"{list(permutation)} is no permutation of the axes of {spec_of(source)}")
        if order == sorted(order):
            return source
        result = Spec([source.shape[axis] for axis in order], source.dtype)
        self._note(Move("Transpose", spec_of(source), result, ", ".join(map(str, order))))
        return movable(result) if isinstance(source, Spec) else source.transpose(order)

    def contiguous(self, tensor: Any) -> Tensor:
        """A strided tensor in row-major order. Kernels read any view that way, so nothing is copied."""
        source = as_tensor(tensor, "contiguous's tensor")
        if isinstance(source, np.ndarray) and not source.flags.c_contiguous:
            self._note(Move("Contiguous", spec_of(source), spec_of(source)))
        return source

    def fill(self, like: Any, value: float) -> Tensor:
        """A tensor that holds `value` throughout, with the shape and dtype of `like`, a Spec or an array."""
        result = spec_of(as_tensor(like, "fill's model"))
        self._note(Move("Fill", None, result, str(value)))
        if self.dry:
            return movable(result)
        require_memory(result.nbytes, f"a tensor of {result}")
        element = (
            round_to(np.array([value], np.float64), result.dtype)[0] if is_float(result.dtype) else value
        )
        return np.full(result.shape, element, result.dtype)
