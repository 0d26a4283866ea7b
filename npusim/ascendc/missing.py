"""What happens to a name that we lack: the vendor's is `not-modelled`, and a misspelt one gets a suggestion."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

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
    squashed = {known.replace("_", "").lower(): known for known in ours if not known.startswith("_")}
    close = get_close_matches(name.replace("_", "").lower(), squashed, 1, 0.7)
    raise AttributeError(
        f"{owner} has no {name!r}" + (f"; did you mean {squashed[close[0]]!r}?" if close else "")
    )


class Modelled:
    """A base for the vendor's classes, which treats their missing methods in the same way."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        owner = type(self).__name__
        return lookup(owner, name, dir(type(self)), f"{owner}.")
