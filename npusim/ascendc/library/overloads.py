"""Sorting out the library's overloads, and its structs."""

from collections.abc import Iterable
from dataclasses import fields
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from npusim.ascendc.decode.arguments import fitted
from npusim.ascendc.types.integers import int32_t
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor
from npusim.numerics.dtypes import U8

R = TypeVar("R", bound="Record")


def is_tensor(given: Any) -> bool:
    return isinstance(given, LocalTensor | GlobalTensor)


def with_scratch(scratch: Any, *rest: Any) -> list[Any]:
    """`[scratch, *rest]`. Where the caller left the scratch out, the later arguments move up to their places."""
    values = [scratch, *rest]
    if scratch is None or is_tensor(scratch):
        return values
    gap = next((i for i, value in enumerate(values) if value is None), None)
    if gap is None:
        raise TypeError(f"sharedTmpBuffer must be a LocalTensor, not {scratch!r}")
    return [None, *values[:gap], *values[gap + 1 :]]


def sort_out(arguments: Iterable[Any]) -> tuple[LocalTensor | None, list[Any], list[Any]]:
    """(the scratch, the other tensors, the rest), for a call whose only uint8 tensor is its scratch."""
    tensors: list[Any] = []
    scratch, rest = None, []
    for given in arguments:
        if type(given) is LocalTensor and given.dtype == U8 and scratch is None and len(tensors) > 1:
            scratch = given
        elif is_tensor(given):
            tensors.append(given)
        elif given is not None:
            rest.append(given)
    return scratch, tensors, rest


def leading(arguments: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """(the template arguments that stand before the first tensor, the rest)."""
    first = next((i for i, given in enumerate(arguments) if is_tensor(given)), len(arguments))
    return arguments[:first], arguments[first:]


class Record:
    """A base for the library's structs, which are dataclasses."""

    @classmethod
    def of(cls: type[R], given: Any) -> R:
        """A copy whose integers fit their fields, from the struct or a tuple. None gives the defaults."""
        layout = _layout(cls)  # type: ignore[arg-type]
        if given is None or isinstance(given, tuple | list):
            given = cls(*given or ())
        try:
            values = [getattr(given, name) for name, _, _ in layout]
        except AttributeError:
            raise TypeError(f"expected a {cls.__name__} or a tuple of its fields, not {given!r}") from None
        return cls(*[_fitted(value, *field[1:]) for value, field in zip(values, layout, strict=True)])


@cache
def _layout(kind: Any) -> list[tuple[str, type, str]]:
    return [(field.name, type(field.default), f"{kind.__name__}.{field.name}") for field in fields(kind)]


def _fitted(value: Any, kind: type, what: str) -> Any:
    if kind is int or kind is int32_t:
        return fitted(value, 32, what, signed=kind is int32_t)
    if issubclass(kind, Enum) and not isinstance(value, kind):
        raise TypeError(f"{what} is a {kind.__name__}, not {value!r}")
    return kind(value)


def needed(given: Any, what: str) -> Any:
    if given is None:
        raise TypeError(f"{what} is missing")
    return given
