"""The error for bad arguments and files, which every layer may raise."""

from collections.abc import Collection, Iterable
from typing import Any


class InputError(ValueError):
    """An argument or a file cannot be used. The message is one line that names the cause."""


def nearest(given: Any, known: Iterable[Any], cutoff: float = 0.6) -> Any:
    """The entry of `known` that `given` is most likely a misspelling of, or None."""
    from difflib import get_close_matches

    spellings = {str(name).replace("_", "").lower(): name for name in known}
    close = get_close_matches(str(given).replace("_", "").lower(), spellings, 1, cutoff)
    return spellings[close[0]] if close else None


def unknown_name(what: str, given: Any, known: Collection[Any], owner: str = "") -> InputError:
    """The error for a name that is not in `known`. It suggests the nearest, or else lists them all."""
    problem = f"{owner} has no {what} {given!r}" if owner else f"unknown {what} {given!r}"
    if (meant := nearest(given, known)) is not None:
        return InputError(f"{problem}; did you mean {meant!r}?")
    return InputError(
        f"{problem}; {'it has' if owner else 'choose from'} {', '.join(map(str, known)) or 'none'}"
    )


def require_known(what: str, given: Iterable[Any], known: Collection[Any], owner: str = "") -> None:
    """Raise `unknown_name` for the first of `given` that is not in `known`."""
    for name in given:
        if name not in known:
            raise unknown_name(what, name, known, owner)
