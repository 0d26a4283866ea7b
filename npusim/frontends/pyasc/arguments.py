"""The arguments of a launch. The value decides the type: annotations other than ConstExpr mean nothing."""

import inspect
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.frontends.pyasc.diagnostics import surprising
from npusim.frontends.pyasc.dtypes import INT8, data_type
from npusim.frontends.pyasc.structs import Struct, copy_of
from npusim.frontends.pyasc.tensors import GlobalAddress
from npusim.frontends.pyasc.values import Number, at_run_time, result
from npusim.host.spec import as_tensor, is_torch_tensor


class LaunchArguments:
    """Each array gets its own allocation and all are copied back, so one that is passed twice does not alias."""

    def __init__(self, given: dict[str, Any], constants: Container[str]) -> None:
        self._constants = constants
        self._values: dict[str, Any] = {}
        self._on_host: dict[str, np.ndarray] = {}
        for name, value in given.items():
            if name not in constants and (isinstance(value, np.ndarray) or is_torch_tensor(value)):
                self._on_host[name] = _array(name, value)
            self._values[name] = (
                value if name in constants or name in self._on_host else scalar_argument(name, value)
            )
        #: GM, in the order of the parameters.
        self.arrays = [
            array.copy() if self._sharing(name) or not array.flags.writeable else array
            for name, array in self._on_host.items()
        ]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.signature = inspect.Signature([inspect.Parameter(name, kind) for name in self._on_host])

    def on_core(self, tensors: Sequence[Any]) -> dict[str, Any]:
        """What one core receives, given `arrays` as GlobalTensors."""
        values = dict(self._values)
        for name, value in values.items():
            if isinstance(value, Struct) and name not in self._constants:
                values[name] = copy_of(value, in_kernel=True)
            elif isinstance(value, Number):
                values[name] = value.passed()
        return values | dict(zip(self._on_host, map(GlobalAddress.of, tensors), strict=True))

    def copy_back(self) -> None:
        copies = {
            name: copy
            for (name, array), copy in zip(self._on_host.items(), self.arrays, strict=True)
            if copy is not array and array.flags.writeable
        }
        written = [name for name, copy in copies.items() if copy.tobytes() != self._on_host[name].tobytes()]
        for name, copy in copies.items():
            self._on_host[name][...] = copy
        for name in written:
            if copies[name].tobytes() != self._on_host[name].tobytes():
                surprising(
                    f"what the kernel wrote to '{name}' is lost: '{self._sharing(name)[-1]}' is the same host memory, "
                    "and pyasc copies it back later\npass separate arrays"
                )

    def _sharing(self, name: str) -> list[str]:
        array = self._on_host[name]
        return [
            other
            for other in self._on_host
            if other != name and np.may_share_memory(array, self._on_host[other])
        ]


def _array(name: str, value: Any) -> np.ndarray:
    array = as_tensor(value, name)
    assert isinstance(array, np.ndarray)
    if not array.size:
        raise RuntimeError(f"'{name}' is empty, and pyasc cannot allocate 0 B")
    if not array.flags.c_contiguous:
        raise InputError(
            f"'{name}' is not contiguous, so pyasc would copy it back wrongly; pass a contiguous copy"
        )
    return array


def scalar_argument(name: str, value: Any) -> Any:
    if isinstance(value, bool):
        return Number(int(value), INT8)
    if isinstance(value, int | float):  # np.float64 is a float, and so arrives as float32
        return at_run_time(value)
    if isinstance(value, np.number):
        return result(value, data_type(value.dtype))
    if isinstance(value, Struct):
        return copy_of(value, in_kernel=True)
    raise TypeError(
        f"'{name}' is a {type(value).__name__}, but a kernel takes arrays, numbers and Structs; "
        "annotate any other parameter with asc.ConstExpr"
    )
