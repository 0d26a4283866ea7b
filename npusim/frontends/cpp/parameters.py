"""From the arguments of a launch to the bytes of a C++ kernel's parameters."""

from __future__ import annotations

import ctypes
import dataclasses
import numbers
from typing import Any

import numpy as np

from npusim.ascendc.runtime.system import ListTensorDesc
from npusim.ascendc.types.integers import CInt
from npusim.ascendc.types.tensors import GlobalTensor
from npusim.errors import InputError
from npusim.frontends.cpp.pointers import GmPointers
from npusim.numerics.casts import scalar_of
from npusim.numerics.dtypes import as_dtype, is_float


def parameter_bytes(pointers: GmPointers, name: str, value: Any, kind: str, size: int) -> bytes:
    """`kind` is "pointer", a dtype's name, or "" for a struct of `size` bytes."""
    if kind == "pointer":
        return _address(pointers, name, value).to_bytes(8, "little")
    if kind:
        return _scalar(name, value, as_dtype(kind))
    is_array = isinstance(value, GlobalTensor) and value.allocation.bytes is not None
    content = value.allocation.bytes.tobytes() if is_array else _struct(name, value)
    if not size - 8 < len(content) < size + 8:
        raise InputError(
            f"the kernel's parameter {name} is a struct of {size} B, but {len(content)} B were given"
        )
    return content[:size].ljust(size, b"\0")


def _address(pointers: GmPointers, name: str, value: Any) -> int:
    if value is None:
        return 0
    if isinstance(value, GlobalTensor):
        return pointers.address_of(value)
    if isinstance(value, ListTensorDesc):
        return pointers.place_list(name, value)
    if isinstance(value, numbers.Number):
        raise InputError(f"the kernel's parameter {name} is a pointer: give an array, not {value!r}")
    return pointers.place_bytes(name, _struct(name, value))


def _scalar(name: str, value: Any, dtype: np.dtype) -> bytes:
    if not isinstance(value, numbers.Real | np.generic):
        given = "an array" if isinstance(value, GlobalTensor) else repr(value)
        raise InputError(f"the kernel's parameter {name} is a {dtype}: give a number, not {given}")
    if is_float(dtype):
        return scalar_of(value, dtype).tobytes()
    number: Any = value
    low, high = (0, 1) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not (low <= number <= high and number == int(number)):
        raise InputError(f"the kernel's parameter {name} is a {dtype}, which cannot hold {value}")
    return np.array(int(number), dtype).tobytes()


def _struct(name: str, value: Any) -> bytes:
    if isinstance(value, bytes | bytearray | ctypes.Structure) or hasattr(value, "__bytes__"):
        return bytes(value)
    if isinstance(value, np.void | np.ndarray):
        return value.tobytes()
    if not dataclasses.is_dataclass(value):
        raise InputError(f"for the kernel's parameter {name}, give bytes or a dataclass, not {value!r}")
    layout, fields = _layout(name, value)
    return np.array(fields, layout).tobytes()


def _layout(name: str, value: Any) -> tuple[np.dtype, Any]:
    """How C lays out a dataclass or one of its fields, and its value for NumPy."""
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: _field(f"{name}.{field.name}", field.type, getattr(value, field.name))
            for field in dataclasses.fields(value)
        }
        layout = np.dtype([(field, dtype) for field, (dtype, _) in fields.items()], align=True)
        return layout, tuple(item for _, item in fields.values())
    if isinstance(value, CInt):
        return np.dtype(type(value).__name__.removesuffix("_t")), int(value)
    if isinstance(value, np.generic | np.ndarray):
        return np.dtype((value.dtype, value.shape)), value
    if isinstance(value, bool | float):
        return np.dtype(np.bool_ if isinstance(value, bool) else np.float32), value
    raise InputError(f"{name} = {value!r} has no C type: annotate it with one, such as ac.uint32_t")


def _field(name: str, annotation: Any, value: Any) -> tuple[np.dtype, Any]:
    word = (
        annotation.rpartition(".")[2] if isinstance(annotation, str) else getattr(annotation, "__name__", "")
    )
    if word.endswith("_t") and "int" in word:
        return np.dtype(word.removesuffix("_t")), int(value)
    return _layout(name, float(value) if word == "float" else value)
