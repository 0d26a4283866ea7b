"""How a name is spelt in C++, for the few whose Python signature does not say enough.

The C++ headers are generated from `npusim.ascendc`; docs/cpp-internals.md has the rules that need no declaration.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Spelling(NamedTuple):
    template: tuple[str, ...] = ()
    returns: str | None = None
    out: int | None = None
    updates: str | None = None
    fields: str | None = None
    types: bool = False
    copy: str | None = None
    out_at: int | None = None
    constructors: tuple[str, ...] = ()


def cpp(
    *template: str,
    returns: str | None = None,
    out: int | None = None,
    updates: str | None = None,
    fields: str | None = None,
    types: bool = False,
    copy: str | None = None,
    out_at: int | None = None,
    constructors: tuple[str, ...] = (),
) -> Callable[[T], T]:
    """Declare the C++ side of a function, method or class. The object itself comes back, so calls cost no more.

    template: one C++ template parameter list for each overload, such as "typename T, bool isSetMask = true".
        A parameter with the name of a Python parameter is passed to it; the others are dropped.
    returns: the C++ result type. `T` is the first template argument, else the type of the first argument's elements.
    out: C++ takes this many more arguments, last, which receive the result or the items of a tuple.
    updates: the result (a tuple's last item, if C++ returns the first) goes back into this argument.
        "*" is the first pointer among the arguments.
    fields: a struct's C++ members, as "uint32_t m = 0; T value = 0", in the order of its constructor.
    types: the members of this enum are types in C++.
    copy: the function `copy(dst, src)` that C++ calls to copy an object of this class.
    out_at: the arguments that receive the result start here, and are not the last.
        With them, `returns="bool"` gives true: a failure is an error.
    constructors: a struct has one constructor for each of these fields, which takes that field and the later ones.
    """

    spelling = Spelling(template, returns, out, updates, fields, types, copy, out_at, constructors)

    def declare(target: T) -> T:
        target.__cpp__ = spelling  # type: ignore[attr-defined]
        return target

    return declare


def spelling_of(target: object) -> Spelling:
    """What `cpp` declared. A class does not inherit it."""
    return getattr(target, "__dict__", {}).get("__cpp__") or Spelling()
