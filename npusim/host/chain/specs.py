"""What a chain's steps get in place of an array in a dry run: a Spec that NumPy's moves work on."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from npusim.host.spec import Spec

#: The functions that give a view, so their result's shape can be had without any element.
_VIEWS = (np.broadcast_to, np.expand_dims, np.moveaxis, np.reshape, np.squeeze, np.swapaxes, np.transpose)


def _method(name: str) -> Callable[..., "Movable"]:
    def move(self: "Movable", *args: Any, **keywords: Any) -> "Movable":
        return Movable(getattr(self._hollow, name)(*args, **keywords).shape, self.dtype)

    return move


class Movable(Spec):
    """Reshaping, transposing, broadcasting and slicing give another. Whatever needs the values is an error."""

    reshape, transpose, swapaxes, squeeze = map(_method, ("reshape", "transpose", "swapaxes", "squeeze"))
    __getitem__ = _method("__getitem__")

    @property
    def T(self) -> "Movable":
        return Movable(self.shape[::-1], self.dtype)

    def ravel(self) -> "Movable":
        return Movable(self.size, self.dtype)

    flatten = ravel

    def copy(self) -> "Movable":
        return self

    def __len__(self) -> int:
        return len(self._hollow)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and (self.shape, self.dtype) == (other.shape, other.dtype)

    __hash__ = Spec.__hash__

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> "Movable":
        if function is np.ravel:
            return self.ravel()
        if function not in _VIEWS or not args:
            self._needs_values()
        return Movable(function(self._hollow, *args[1:], **keywords).shape, self.dtype)

    def _needs_values(self, *args: Any, **keywords: Any) -> NoReturn:
        # No InputError: that would pass for the chain turning its arguments down.
        raise TypeError(
            f"the steps use the values of a {self} on the host, but a dry run, a tiling and aclnn's phase 1 have "
            "none: compute with ctx.call, and move data with reshape, transpose, slices or ctx's methods"
        )

    __array__ = __array_ufunc__ = astype = item = __float__ = __int__ = __neg__ = _needs_values
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = _needs_values
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = _needs_values

    @property
    def _hollow(self) -> np.ndarray:
        """An array of this shape that takes one byte."""
        return np.broadcast_to(np.uint8(0), self.shape)


def movable(tensor: Any) -> Any:
    return Movable(tensor.shape, tensor.dtype, tensor.value) if type(tensor) is Spec else tensor


def plain(tensor: Any) -> Any:
    """The way back, for what leaves the steps: a tensor, or a list of them."""
    if isinstance(tensor, list | tuple) and any(isinstance(one, Movable) for one in tensor):
        return [plain(one) for one in tensor]
    return Spec(tensor.shape, tensor.dtype, tensor.value) if isinstance(tensor, Movable) else tensor
