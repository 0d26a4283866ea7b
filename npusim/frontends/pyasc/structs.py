"""The user's own aggregates: `Struct` for tiling data, and `array`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from npusim.ascendc.decode.arguments import as_int, element
from npusim.frontends.pyasc.dtypes import DataType
from npusim.frontends.pyasc.values import Number, RunTime, converted, lower, number
from npusim.machine.context import CORE, current_core
from npusim.machine.memory.operand import Origin
from npusim.machine.memory.unknown import Unknown

_MISSING: Any = object()


def _unset(dtype: DataType, what: str) -> Unknown:
    return Unknown(number(0, dtype).value, Origin(f"{what}, which nothing had set", current_core().site()))


class Field:
    """A number in a Struct."""

    def __init__(
        self, dtype: DataType, default: Any = _MISSING, name: str | None = None, enum: str | None = None
    ) -> None:
        self.dtype = dtype
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, struct: Struct | None, owner: type) -> Any:
        if struct is None:
            return self
        value = struct._values[self.name]
        return Number(value, self.dtype) if struct._in_kernel else element(value, self.dtype.numpy).item()

    def __set__(self, struct: Struct, value: Any) -> None:
        if not struct._in_kernel and self.dtype.is_int() and not hasattr(value, "__index__"):
            raise TypeError(f"{type(struct).__name__}.{self.name} is an {self.dtype}, not {value!r}")
        struct._values[self.name] = self.stored(value, struct._in_kernel)

    def stored(self, value: Any, in_kernel: bool) -> Any:
        """On the host a value stays as given, so that a launch can report one that does not fit."""
        return converted(value, self.dtype) if in_kernel else value

    def unset(self, owner: str) -> Any:
        return _unset(self.dtype, f"{owner}.{self.name}")


class StructField(Field):
    """A Struct in a Struct. In a kernel, reading it gives a copy."""

    def __init__(self, struct_cls: type[Struct], default: Any = None, name: str | None = None) -> None:
        self.struct_cls = struct_cls
        self.default = struct_cls() if default is None else default

    def __get__(self, struct: Struct | None, owner: type) -> Any:
        if struct is None:
            return self
        inner = struct._values[self.name]
        return copy_of(inner, in_kernel=True) if struct._in_kernel else inner

    def __set__(self, struct: Struct, value: Any) -> None:
        if not isinstance(value, self.struct_cls):
            raise TypeError(
                f"{type(struct).__name__}.{self.name} is a {self.struct_cls.__name__}, not {value!r}"
            )
        struct._values[self.name] = self.stored(value, struct._in_kernel)

    def stored(self, value: Any, in_kernel: bool) -> Any:
        return copy_of(value, in_kernel)

    def unset(self, owner: str) -> Any:
        return self.struct_cls()


class Struct(RunTime):
    """Subclass it with `Field` and `StructField` attributes. Each core gets its own copy of one."""

    struct_fields: ClassVar[dict[str, Field]] = {}

    def __init_subclass__(cls, pack: int = 8) -> None:
        cls.struct_fields = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        if not cls.struct_fields:
            raise RuntimeError(f"the struct {cls.__name__} needs at least one Field")

    def __init__(self, **fields: Any) -> None:
        owner = type(self).__name__
        self._in_kernel = CORE.get() is not None
        self._values: dict[str, Any] = {}
        if unknown := fields.keys() - self.struct_fields.keys():
            raise RuntimeError(
                f"{owner} has no field {min(unknown)!r}; it has {', '.join(self.struct_fields)}"
            )
        for name, field in self.struct_fields.items():
            if name not in fields and self._in_kernel:  # compiled code ignores the defaults
                self._values[name] = field.unset(owner)
            elif (value := fields.get(name, field.default)) is _MISSING:
                raise RuntimeError(f"{owner}.{name} has no default, so it needs a value")
            else:
                setattr(self, name, value)

    def _asdict(self) -> dict[str, Any]:
        """With `_replace`, as in a named tuple: a Tiling shows and overrides its data through these."""
        return dict(self._values)

    def _replace(self, **changes: Any) -> Struct:
        return type(self)(**self._values | changes)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.struct_fields)
        return f"{type(self).__name__}({fields})"


def copy_of(struct: Struct, in_kernel: bool) -> Struct:
    copy = object.__new__(type(struct))
    copy._in_kernel = in_kernel
    copy._values = {
        name: field.stored(struct._values[name], in_kernel) for name, field in struct.struct_fields.items()
    }
    return copy


class Array(RunTime):
    """Numbers on the scalar unit's stack, which a run-time value can index."""

    def __init__(self, dtype: DataType, values: list[Any]) -> None:
        self.dtype = dtype
        self._values = values

    def lowered(self) -> list[Any]:
        return list(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: Any) -> Number:
        return Number(self._values[self._checked(index)], self.dtype)

    def __setitem__(self, index: Any, value: Any) -> None:
        self._values[self._checked(index)] = converted(value, self.dtype)

    def _checked(self, index: Any) -> int:
        index = as_int(lower(index), "an array's index")
        if not 0 <= index < len(self):
            current_core().fail("out-of-bounds", f"element {index} of an array of {len(self)}")
        return index


def array(dtype: DataType, length_or_values: int | Sequence[Any], fill_value: Any = None) -> Array:
    """An array of the given values, or of a length; without `fill_value` it starts undefined."""
    if not isinstance(length_or_values, int):
        return Array(dtype, [converted(value, dtype) for value in length_or_values])
    value = _unset(dtype, "an array's element") if fill_value is None else converted(fill_value, dtype)
    return Array(dtype, [value] * length_or_values)
