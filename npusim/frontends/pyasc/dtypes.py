"""pyasc's element types, each a name for a NumPy dtype."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from npusim.ascendc.types import integers
from npusim.numerics.dtypes import as_dtype

_SIGNED = ("int8", "int16", "int32", "int64")
_UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
_FLOATS = ("float16", "float32", "float64")


class DataType:
    """An element type, such as `DataType("int32")`. `int1` is the type of a comparison."""

    def __init__(self, name: str) -> None:
        self.name = name
        #: The C integer type that does its arithmetic, if it is one.
        self.ctype: Any = getattr(integers, f"{name}_t", None)

    @cached_property
    def numpy(self) -> np.dtype:
        return as_dtype("bool" if self.name == "int1" else self.name)

    @property
    def bitwidth(self) -> int:
        return 1 if self.name == "int1" else 8 * self.numpy.itemsize

    def sizeof(self) -> int:
        return self.numpy.itemsize

    def is_signed(self) -> bool:
        return self.name in _SIGNED or self.name == "int1"

    def is_unsigned(self) -> bool:
        return self.name in _UNSIGNED

    def is_int(self) -> bool:
        return self.is_signed() or self.is_unsigned()

    def is_float(self) -> bool:
        return self.name in _FLOATS

    def is_numeric(self) -> bool:
        return self.is_int() or self.is_float()

    def is_void(self) -> bool:
        return self.name == "void"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DataType) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name


TYPES = {name: DataType(name) for name in ("void", "int1", *_SIGNED, *_UNSIGNED, *_FLOATS)}
BIT, INT8, INT32, FLOAT32 = (TYPES[name] for name in ("int1", "int8", "int32", "float32"))
UINT16, UINT32, UINT64 = (TYPES[name] for name in ("uint16", "uint32", "uint64"))
_BY_NUMPY = {np.dtype(name): TYPES[name] for name in (*_SIGNED, *_UNSIGNED, *_FLOATS)}
TYPES.update(bit=BIT, bool_=INT8, int_=INT32, half=TYPES["float16"], float_=FLOAT32, double=TYPES["float64"])

KnownTypes = SimpleNamespace(**TYPES)


def data_type(dtype: np.dtype) -> DataType:
    return _BY_NUMPY.get(dtype) or DataType(dtype.name)
