"""What happens to a name that we lack: the vendor's is `not-modelled`, and a misspelt one gets a suggestion."""

from collections.abc import Iterable
from enum import Enum
from functools import cache
from numbers import Number
from pathlib import Path
from typing import Any, NoReturn

from npusim.errors import nearest
from npusim.machine.context import reporter


@cache
def vendor_names() -> frozenset[str]:
    """The public names of AscendC, methods as `Class.Method`."""
    lines = Path(__file__).with_name("vendor_names.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(name for line in lines if not line.startswith("#") for name in line.split())


def not_modelled(what: str) -> NoReturn:
    reporter().fail(
        "not-modelled", f"{what} is part of AscendC, but npusim does not model it: the gap is ours"
    )


class Unmodelled:
    """Stands for a vendor name that we lack. Importing it is harmless; any use is a finding."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        not_modelled(self._name)

    # It may be a constant, or a table.
    __index__ = __int__ = __float__ = __getitem__ = __neg__ = __lt__ = __le__ = __gt__ = __ge__ = __call__
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __lshift__ = __rshift__ = __call__
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __call__
    __and__ = __or__ = __xor__ = __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = __call__
    __invert__ = __bool__ = __call__
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self() if isinstance(other, Number | Enum) else self is other

    def __getattr__(self, member: str) -> Any:
        if member.startswith("_"):
            raise AttributeError(member)
        return Unmodelled(f"{self._name}.{member}")

    def __repr__(self) -> str:
        return f"<{self._name}, not modelled>"


def lookup(owner: str, name: str, ours: Iterable[str], prefix: str = "") -> Unmodelled:
    """For a name that `owner` lacks: its stand-in if the vendor has it, else an AttributeError with advice."""
    if name.startswith("_"):
        raise AttributeError(name)
    if prefix + name in vendor_names():
        return Unmodelled(prefix + name)
    raise AttributeError(_no_such_name(owner, name, ours))


def _no_such_name(owner: str, name: str, ours: Iterable[str]) -> str:
    meant = nearest(name, (known for known in ours if not known.startswith("_")), 0.7)
    return f"{owner} has no {name!r}" + (f"; did you mean {meant!r}?" if meant else "")


class Modelled:
    """A base for the vendor's classes. Each method of theirs that we lack gets a stand-in.

    A `__getattr__` would do that too, but it slows every other attribute: see `explain_misspelling`.
    """

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        for name in vendor_names():
            owner, _, member = name.partition(".")
            if owner == cls.__name__ and member and not hasattr(cls, member):
                setattr(cls, member, Unmodelled(name))


def explain_misspelling(error: AttributeError) -> None:
    """Add the nearest name to an error about a member of one of the vendor's classes."""
    if isinstance(error.obj, Modelled) and error.name and not hasattr(error.obj, "__getattr__"):
        kind = type(error.obj)
        ours = (name for name in dir(kind) if not isinstance(getattr(kind, name), Unmodelled))
        error.args, error.name = (_no_such_name(kind.__name__, error.name, ours),), None
