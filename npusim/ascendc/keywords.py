"""The vendor's keywords for the overloads that a function's Python signature does not spell out."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from npusim.ascendc.missing import not_modelled

F = TypeVar("F", bound=Callable[..., Any])


def by_position(parameters: str) -> Callable[[F], F]:
    """Accept these keywords, and pass them on after the positional arguments, in this order.

    A name in brackets is a hint for the compiler, and is dropped. A name that ends in `?` is also in the
    signature, and moves only together with one that is not.
    """
    words = parameters.split()
    own = {word.strip("[]") for word in words if not word.endswith("?")}
    order = [(word.strip("[]?"), word.startswith("[")) for word in words]

    def decorate(function: F) -> F:
        @wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            if named and not own.isdisjoint(named):
                moved = [(named.pop(name), dropped) for name, dropped in order if name in named]
                arguments += tuple(value for value, dropped in moved if not dropped)
            return function(*arguments, **named)

        return cast(F, call)

    return decorate


def lacking(overload: str, keywords: str) -> Callable[[F], F]:
    """Any of these keywords picks an overload that we do not model."""
    theirs = frozenset(keywords.split())

    def decorate(function: F) -> F:
        @wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            if named and not theirs.isdisjoint(named):
                not_modelled(overload)
            return function(*arguments, **named)

        return cast(F, call)

    return decorate
