"""How an operator declares its inputs, outputs, attributes and example cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from npusim.errors import InputError


def several(value: Any) -> list[Any]:
    """One value or many, as a list."""
    single = isinstance(value, str | Mapping | type | np.dtype) or not isinstance(value, Iterable)
    return [value] if single else list(value)


@dataclass(frozen=True)
class Input:
    name: str
    optional: bool = False
    #: A tensor list.
    many: bool = False
    #: Tiling may read the contents, as `ctx.inputs[name].value`.
    value: bool = False
    #: (low, high) for random data.
    range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Output:
    name: str
    #: A value to fill it with before the launch.
    init: Any = None
    #: The input that it overwrites.
    alias: str | None = None
    #: A tensor list. `infer` gives a list of Specs for it, and a run has its tensors as `name[0]`, `name[1]`...
    many: bool = False

    def spread(self, value: Any) -> dict[str, Any]:
        """Its tensor, or those of its list, by their names in a run."""
        return (
            {f"{self.name}[{i}]": item for i, item in enumerate(value)} if self.many else {self.name: value}
        )

    def gathered(self, tensors: Mapping[str, Any]) -> Any:
        """The reverse of `spread`."""
        if not self.many:
            return tensors[self.name]
        return [tensor for name, tensor in tensors.items() if name.startswith(f"{self.name}[")]


@dataclass(frozen=True)
class Attr:
    default: Any
    #: The only legal values. `check` tries them all.
    choices: Sequence[Any] | None = None
    #: The only legal values, where some trade accuracy away on purpose: `check` keeps to the default.
    variants: Sequence[Any] | None = None

    @property
    def legal(self) -> Sequence[Any] | None:
        """The values that it takes, which include the default. None if it takes any."""
        listed = self.variants if self.choices is None else self.choices
        if listed is None or any(np.array_equal(self.default, value) for value in listed):
            return listed
        return (self.default, *listed)

    def checked(self, name: str, value: Any) -> Any:
        if self.legal is not None:
            if not any(np.array_equal(value, choice) for choice in self.legal):
                raise InputError(
                    f"attribute {name} is one of {', '.join(map(str, self.legal))}, not {value!r}"
                )
        elif isinstance(self.default, bool):
            if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
                raise InputError(f"attribute {name} is true or false, not {value!r}")
        elif isinstance(self.default, Real) and isinstance(value, str):
            raise InputError(f"attribute {name} is a number, not {value!r}")
        return value


@dataclass(frozen=True)
class Example:
    """One entry of an operator's `cases`: a shape for each input, and attributes."""

    shapes: dict[str, Any]
    attrs: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(case: Any, inputs: Sequence[str], attrs: Sequence[str]) -> "Example":
        """Read a shape for all inputs; a shape for each; either paired with a dict of attributes; or a dict
        with the keys `shape` or `shapes`, `attrs`, and the names of inputs and attributes."""
        if isinstance(case, Example):
            return case
        if isinstance(case, tuple | list) and len(case) == 2 and isinstance(case[1], Mapping):
            case = {"shape": case[0], "attrs": case[1]}
        entries = dict(case) if isinstance(case, Mapping) else {"shape": case}
        chosen = dict(entries.pop("attrs", {}))
        shape = next(
            (
                entries.pop(key)
                for key in ("shape", "shapes", "inputs")
                if key in entries and key not in (*inputs, *attrs)
            ),
            None,
        )
        if isinstance(shape, Mapping):
            entries |= shape
        elif (
            shape is not None
            and np.iterable(shape)
            and any(np.iterable(item) or item is None for item in shape)
        ):
            entries = dict(zip(inputs, shape, strict=False)) | entries
        elif shape is not None:
            entries = dict.fromkeys(inputs, shape) | entries
        if unknown := [key for key in (*entries, *chosen) if key not in (*inputs, *attrs)]:
            raise InputError(f"case {case!r} names {unknown[0]!r}, which is no input or attribute")
        shapes = {name: _shape(entries[name]) for name in inputs if name in entries}
        return Example(shapes, chosen | {name: entries[name] for name in attrs if name in entries})


def _shape(given: Any) -> Any:
    """A shape as a tuple, a tensor list's shapes as a list, an absent input as None."""
    given = getattr(given, "shape", given)
    if given is None:
        return None
    if not np.iterable(given):
        return (given,)
    return [_shape(item) for item in given] if any(map(np.iterable, given)) else tuple(given)
