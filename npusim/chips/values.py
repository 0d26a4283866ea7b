"""Reading the values of a chip description: each reader returns a checked value or raises InputError."""

import math
import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from npusim.errors import InputError, unknown_name
from npusim.numerics.dtypes import dtype_name

#: Takes the key, for its message, and the value as written.
Reader = Callable[[str, Any], Any]

ROUND_MODES = ("NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD")
_UNITS = {"": 1, "b": 1, "kib": 2**10, "mib": 2**20, "gib": 2**30}


class Table(Mapping[Any, Any]):
    """A read-only mapping that can be hashed and pickled."""

    def __init__(self, entries: Mapping[Any, Any] | None = None) -> None:
        self._entries = {key: _frozen(value) for key, value in (entries or {}).items()}

    def __getitem__(self, key: Any) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        return hash(frozenset(self._entries.items()))

    def __repr__(self) -> str:
        return repr(self._entries)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return Table(value)
    if isinstance(value, list):
        return tuple(_frozen(item) for item in value)
    return frozenset(value) if isinstance(value, set) else value


def squash(name: Any) -> str:
    """`name` without its letter case and punctuation."""
    return _squashed(str(name))


@lru_cache(maxsize=1024)  # the same keys come up for every key of a file
def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def _shown(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):
        return "a mapping" if isinstance(value, Mapping) else "a list"
    return "an empty value" if value is None else repr(value)[:60]


def wrong(key: str, wanted: str, value: Any) -> InputError:
    return InputError(f"{key} must be {wanted}, not {_shown(value)}")


def match(word: Any, known: Iterable[Any], what: str) -> Any:
    """The entry of `known` that `word` spells."""
    spellings = {squash(name): name for name in known}
    if squash(word) not in spellings:
        raise unknown_name(what, word, spellings.values())
    return spellings[squash(word)]


def mapping(key: str, value: Any) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise wrong(key, "a mapping of keys to values", value)
    return value or {}


def section(key: str, value: Any, known: Iterable[Any], what: str = "key") -> dict[Any, Any]:
    """The mapping `value`, with each key spelt as in `known`."""
    entries: dict[Any, Any] = {}
    for written, entry in mapping(key, value).items():
        name = match(written, known, what)
        if name in entries:
            raise InputError(f"{name} is given twice")
        entries[name] = entry
    return entries


def text(key: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise wrong(key, "a name", value)
    return " ".join(str(value).split())


def flag(key: str, value: Any) -> bool:
    if isinstance(value, str) and value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    if not isinstance(value, bool | np.bool_):
        raise wrong(key, "true or false", value)
    return bool(value)


def choice(*choices: str) -> Reader:
    return lambda key, value: match(text(key, value), choices, key)


def number(key: str, value: Any) -> float:
    """A finite number. YAML leaves `1e3` and quoted numbers as text, so text is read too."""
    try:
        if not isinstance(value, bool) and isinstance(value, numbers.Real | str):
            found = float(value)
            if math.isfinite(found):
                return int(found) if found.is_integer() else found
    except (ValueError, OverflowError):
        pass
    raise wrong(key, "a number", value)


def whole(least: int, most: int) -> Reader:
    def read(key: str, value: Any) -> int:
        found = number(key, value)
        if not isinstance(found, int) or not least <= found <= most:
            raise wrong(key, str(least) if least == most else f"a whole number from {least} to {most}", value)
        return found

    return read


def size(least: int, most: int) -> Reader:
    """Reads a number of bytes, which may be written as `192 KiB`."""

    def read(key: str, value: Any) -> int:
        if isinstance(value, str) and (parts := re.fullmatch(r"\s*([\d.]+)\s*([a-z]+)\s*", value.lower())):
            if parts[2] not in _UNITS:
                raise wrong(key, "in bytes, KiB, MiB or GiB", value)
            value = number(key, parts[1]) * _UNITS[parts[2]]
        return whole(least, most)(f"{key} (in bytes)", value)

    return read


def words(key: str, value: Any) -> list[str]:
    """A list of names, written as a list or on one line."""
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    if value is not None and not isinstance(value, str):
        raise wrong(key, "a list of names", value)
    return (value or "").replace(",", " ").split()


def dtype_list(key: str, value: Any) -> tuple[str, ...]:
    """Element types by name. `dtype in names` works, as a dtype equals its name."""
    return tuple(dtype_name(word) for word in words(key, value))


def dtype_table(value: Any, base: Table) -> Table:
    """`base` with the rows of a `dtypes` section. A row has the types of the count form, then the rest's."""
    table = dict(base)
    for names, written in mapping("dtypes", value).items():
        types = {dtype_name(word.rstrip("*")): word.endswith("*") for word in words(str(names), written)}
        row = (tuple(types), tuple(dtype for dtype, starred in types.items() if not starred))
        for name in words("a key of dtypes", names):
            table[match(name, base, "instruction") if base else name] = row
    return Table(table)


def cast_table(key: str, value: Any, base: Table) -> Table:
    """`base` with the rows of a `casts` section, each written as `sources to targets: modes`."""
    table = dict(base)
    for pair, written in mapping(key, value).items():
        sides = re.split(r"\bto\b|->", str(pair).lower())
        if len(sides) != 2 or not all(side.strip() for side in sides):
            raise wrong(f"a key of {key}", "like 'float32 to float16'", pair)
        names = [word.upper().removeprefix("CAST_") for word in words(pair, written)]
        modes = frozenset(match(name, ROUND_MODES, "round mode") for name in names)
        sources, targets = (dtype_list(pair, side) for side in sides)
        table.update({(source, target): modes for source in sources for target in targets})
    return Table(table)


def merged(key: str, value: Any, base: Table) -> Table:
    """`base` with some of its entries changed, at any depth. A number must stay a number."""
    if not base:
        return Table(mapping(key, value))
    table = dict(base)
    for name, entry in section(key, value, base, f"{key} key").items():
        table[name] = _like(f"{key}.{name}", entry, base[name])
    return Table(table)


def _like(key: str, value: Any, old: Any) -> Any:
    if isinstance(old, Table):
        return merged(key, value, old)
    if isinstance(old, bool):
        return flag(key, value)
    if isinstance(old, int | float):
        if (found := number(key, value)) < 0 <= old:
            raise wrong(key, "zero or more", value)
        return found
    if isinstance(old, tuple) != isinstance(value, list | tuple):
        raise wrong(key, f"like {_shown(old)}", value)
    return value
