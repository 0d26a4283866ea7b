"""A C++ tiling struct in Python: its bytes, and its fields by name. layout.h describes the layouts."""

from __future__ import annotations

import json
import math
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from npusim.errors import InputError
from npusim.machine.context import report

_CPP_TYPES = {"b1": "bool", "f2": "half", "f4": "float", "f8": "double"}


class _Field(NamedTuple):
    offset: int
    dtype: np.dtype
    #: Empty for a scalar.
    shape: tuple[int, ...]


class TilingData:
    """The fields are attributes. One in a nested struct has a dotted name in `_asdict()`.

    Where the host writes its data through a raw pointer, we know no names, and the one field is `words`.
    """

    def __init__(self, raw: bytes, layout: str) -> None:
        self._raw = raw
        words = [["words", 0, ["array", len(raw) // 4, "u4"]]] if raw else []
        self._layout = layout or json.dumps(["struct", "", 0, words])

    def __bytes__(self) -> bytes:
        return self._raw

    def _asdict(self) -> dict[str, Any]:
        return {name: self._value(field) for name, field in self._places().items()}

    def _replace(self, /, **changes: Any) -> TilingData:
        raw = bytearray(self._raw)
        for name, value in changes.items():
            field = self._places()[name]
            numbers = np.array(value, object, ndmin=1).ravel()
            stored = np.frombuffer(raw, field.dtype, math.prod(field.shape), field.offset)
            kinds = (int, np.integer) if field.dtype.kind != "f" else (int, float, np.number)
            if numbers.size > stored.size or not all(isinstance(number, kinds) for number in numbers):
                most = f"up to {stored.size} of " if field.shape else ""
                raise InputError(
                    f"tiling field {name} takes {most}{_cpp_type(field.dtype.str[1:])}, not {value!r}"
                )
            stored[: numbers.size] = [_fitted(name, number, field.dtype) for number in numbers]
        return TilingData(bytes(raw), self._layout)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._places():
            raise AttributeError(f"the tiling data has no field {name!r}")
        return self._value(self._places()[name])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TilingData) and self._asdict() == other._asdict()

    def __repr__(self) -> str:
        return f"TilingData({', '.join(f'{name}={value}' for name, value in self._asdict().items())})"

    def _places(self) -> dict[str, _Field]:
        return _fields(self._layout, len(self._raw))

    def _value(self, field: _Field) -> Any:
        values = np.frombuffer(self._raw, field.dtype, math.prod(field.shape), field.offset).tolist()
        return tuple(values) if field.shape else values[0]


def kernel_structs(layouts: list[Any], skipped: Container[str]) -> str:
    """The C++ structs that the vendor's build generates for a kernel from BEGIN_TILING_DATA_DEF.

    A nested struct of the library, such as SoftMaxTiling, is one that the kernel's headers have already.
    `skipped` are those that the kernel's own files define.
    """
    structs: dict[str, str] = {}

    def declared(name: str, layout: Any) -> str:
        if isinstance(layout, str):
            return f"{_cpp_type(layout)} {name}"
        if layout[0] == "array":
            return declared(f"{name}[{layout[1]}]", layout[2])
        if layout[4] and struct_name(layout) not in skipped:
            members = "".join(f"  {declared(member, inner)};\n" for member, _, inner in layout[3])
            structs.setdefault(
                struct_name(layout), f"struct alignas(8) {struct_name(layout)} {{\n{members}}};\n"
            )
        return f"alignas(8) {struct_name(layout)} {name}"

    for layout in layouts:
        declared("", layout)
    return "".join(structs.values())


def struct_name(layout: Any) -> str:
    return str(layout[1]).rpartition("::")[2].rpartition(" ")[2]


def _cpp_type(code: str) -> str:
    return _CPP_TYPES.get(code) or f"{'uint' if code[0] == 'u' else 'int'}{8 * int(code[1:])}_t"


@lru_cache(maxsize=256)
def _fields(layout: str, size: int) -> dict[str, _Field]:
    """The fields that lie within the first `size` bytes, which are all that the kernel gets."""
    fields = _flattened("", 0, json.loads(layout))
    return {name: f for name, f in fields if f.offset + f.dtype.itemsize * math.prod(f.shape) <= size}


def _flattened(name: str, offset: int, layout: Any) -> Iterator[tuple[str, _Field]]:
    shape: tuple[int, ...] = ()
    while not isinstance(layout, str) and layout[0] == "array":
        shape, layout = (*shape, layout[1]), layout[2]
    if isinstance(layout, str):
        yield name, _Field(offset, np.dtype(layout), shape)
        return
    for index, place in enumerate(np.ndindex(shape)):
        prefix = name + "".join(f"[{i}]" for i in place) + "." * bool(name)
        for member, start, inner in layout[3]:
            yield from _flattened(prefix + member, offset + index * layout[2] + start, inner)


def _fitted(name: str, number: Any, dtype: np.dtype) -> Any:
    if dtype.kind not in "iu" or np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
        return number
    wrapped = np.array(int(number) % 2**64, np.uint64).astype(dtype)
    kind = _cpp_type(dtype.str[1:])
    report(
        "integer-overflow",
        f"tiling field {name} = {number} does not fit {kind}: the kernel would see {wrapped}",
    )
    return wrapped
