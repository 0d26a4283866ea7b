"""The fields that all case files share: shapes, dtypes, numbers and flags, as people spell them."""

import math
import re
import sys
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from npusim.errors import InputError, nearest
from npusim.formats.cases.model import CannotRun, Values
from npusim.formats.tensors import MAX_RANK
from npusim.numerics import dtypes

_NOT_SIMULATED = re.compile(r"(complex32|hifloat[48]|(float|fp)[468]_e\dm\d\w*|u?int[12]|qu?int\d+|string)")
_YES = {"true", "1", "1.0", "yes", "y", "t", "on", "是"}
_NO = {"false", "0", "0.0", "no", "n", "f", "off", "否"}
_TYPOGRAPHY = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "−": "-", "–": "-", "\u200b": None})


@contextmanager
def place(where: str) -> Iterator[None]:
    """Puts `where` before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def shown(value: Any) -> str:
    """A value for a one-line message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def plain(text: str) -> str:
    """`text` without what editors and input methods put in: curly quotes, wide commas, hard spaces."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)).strip()


def key_of(text: str) -> str:
    """A key or a column's name in snake_case, from any case and spacing."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", plain(text))
    return re.sub(r"[\W_]+", "_", words).strip("_").lower()


_cached_key = lru_cache(maxsize=1024)(key_of)


def keyed(entry: Any) -> dict[str, Any]:
    """A JSON object under its `key_of` keys. A null counts as absent."""
    if not isinstance(entry, dict):
        raise InputError(f"expected an object in braces, not {shown(entry)}")
    return {_cached_key(key): value for key, value in entry.items() if value is not None}


def required(entry: dict[str, Any], key: str) -> Any:
    if key not in entry:
        raise InputError(f"{key!r} is missing")
    return entry[key]


def refuse_misspelt(given: Collection[str], optional: tuple[str, ...]) -> None:
    """Unknown keys are ignored, so a slip in an optional one would silently bring its default."""
    for key in optional:
        if key not in given and (near := nearest(key, given, 0.87)):
            raise InputError(f"unknown name {shown(near)}; did you mean {key!r}?")


def listed(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise InputError(f"{what} must be a list, not {shown(value)}")
    return list(value)


def label(value: Any) -> str:
    """A name on one line, with nothing in it that a terminal would act on.

    A case's name seeds its data, so 7.0 is 7, and accents have one form.
    """
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = re.sub(r"\x1b\[[0-9;]*m", "", unicodedata.normalize("NFC", str(value)))
    return " ".join("".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text).split())


def number(value: Any) -> int | float:
    """A number, which may be written as text, such as "-inf"."""
    found = value
    if isinstance(value, str):
        with suppress(ValueError):
            found = float(plain(value))
            found = int(plain(value))
    if not isinstance(found, int | float):
        raise InputError(f"{shown(value)} is not a number")
    if isinstance(found, int) and abs(found) > sys.float_info.max:
        return math.inf if found > 0 else -math.inf
    return found


def whole(value: Any) -> int:
    found = number(value)
    if isinstance(found, bool) or not math.isfinite(found) or found != int(found):
        raise InputError(f"{shown(value)} is not a whole number")
    return int(found)


def flag(value: Any) -> bool:
    word = plain(str(value)).lower()
    if word not in _YES | _NO:
        raise InputError(f"{shown(value)} is neither True nor False")
    return word in _YES


def shape_of(value: Any) -> tuple[int, ...]:
    axes = listed(value, "a shape")
    with place("shape"):
        shape = tuple(map(whole, axes))
    if len(shape) > MAX_RANK:
        raise InputError(f"a shape has {len(shape)} axes; the limit is {MAX_RANK}")
    if not all(-2 <= n < 2**63 for n in shape):
        raise InputError(f"{shown(shape)} is not a shape")
    if min(shape, default=0) < 0:
        raise CannotRun(f"the shape {shape} is dynamic, and the file gives no fixed one")
    return shape


def dtype_name(value: Any) -> str:
    """NumPy's name for a dtype. A type that the vendor has and we lack keeps its own; a typo is refused."""
    if not isinstance(value, str):
        raise InputError(f"{shown(value)} is not a dtype")
    name = plain(value).lower().removeprefix("dt_")
    try:
        return dtypes.dtype_name(name)
    except InputError:
        if _NOT_SIMULATED.fullmatch(name):
            return name
        raise InputError(f"unknown dtype {shown(value)}") from None


def between(low: Any, high: Any, extras: tuple[Any, ...] = (), kind: str = "uniform") -> Values:
    """Values from one end to the other, in either order. A NaN at one end only is one more extra value."""
    ends = sorted(end for end in (number(low), number(high)) if not math.isnan(end))
    extras = (*map(number, extras), *([math.nan] if len(ends) == 1 else []))
    return Values(kind, (ends[0], ends[-1]) if ends else (math.nan, math.nan), extras)


def finite(*values: Any) -> tuple[float, ...]:
    found = tuple(map(number, values))
    if not all(abs(value) < 1e300 for value in found):
        raise InputError(f"a distribution needs finite parameters, not {shown(found)}")
    return found
