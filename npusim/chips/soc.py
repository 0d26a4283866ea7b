"""Finding a chip by name or by file."""

import dataclasses
import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from npusim.chips import values as read
from npusim.chips.spec import KEYS, SCRATCH_SIZE, Soc, build_soc
from npusim.errors import InputError, nearest
from npusim.formats.documents import read_own_yaml, read_yaml

__all__ = ["SCRATCH_SIZE", "Soc", "list_socs", "load_soc"]

#: The keys that say how to read a file, and are no part of the chip.
_FILE_KEYS = ("format", "extends", "default", "aliases", "variants")
_MAX_DEPTH = 32
#: The rows of `dtypes` that a whole chip file need not have. It gets its family's.
_OPTIONAL_ROWS = """
    AbsSub AddDeqRelu AddReluCast Ands AtomicAdd AtomicCas AtomicExch AtomicMax AtomicMin CastDequant DeInterleave
    ExpSub Gatherb Interleave MulCast Mull MulsCast Ors Prelu ReadGmByPassDCache Scatter SubReluCast Truncate
    WriteGmByPassDCache
"""


def load_soc(soc: str | os.PathLike[str] | Soc) -> Soc:
    """The chip named by a family, a variant in any usual spelling, or the path of a YAML file."""
    if isinstance(soc, Soc):
        return soc
    if not isinstance(soc, str | os.PathLike):
        raise InputError(f"a chip is a name such as 'ascend910b', a YAML file or a Soc, not {soc!r}")
    found = _find(soc, Path())
    return found if isinstance(found, Soc) else _from_file(found, ())


def list_socs() -> dict[str, tuple[str, ...]]:
    """The built-in families, each with the names of its variants."""
    return {family: tuple(_document(family)["variants"]) for family in _families()}


def _find(name: str | os.PathLike[str], folder: Path) -> Soc | Path:
    """The built-in chip that `name` spells, or else the file that it means in `folder`."""
    written = os.fspath(name)
    path = folder / os.path.expanduser(written)
    if not isinstance(name, str) or path.suffix.lower() in (".yaml", ".yml", ".json") or os.sep in written:
        return path
    for family in _families():
        if variant := _spellings(family).get(_spelling(name)):
            return _built_in(family, variant)
    if os.path.isfile(path):
        return path
    known = {spelling: variant for family in _families() for spelling, variant in _spellings(family).items()}
    near = nearest(_spelling(name), known, 0.7)
    hint = f"did you mean {known[near]}? Use" if near else "use"
    raise InputError(
        f"unknown chip {name!r}; {hint} {', '.join(_families())}, a variant (see `npusim list`) or a file"
    )


def _spelling(name: str) -> str:
    return read.squash(name).removeprefix("ascend")


def _folder() -> Path:
    return Path(import_module("npusim.configs").__path__[0])


@cache
def _families() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _folder().glob("*.yaml")))


@cache
def _document(family: str) -> dict[str, Any]:
    return read_own_yaml(_folder() / f"{family}.yaml")


@cache
def _spellings(family: str) -> dict[str, str]:
    """Every name of a family's chips, without case or punctuation, and the variant that it means."""
    document = _document(family)
    names = {family: document["default"]} | {variant: variant for variant in document["variants"]}
    names |= {alias: variant for variant, aliases in document["aliases"].items() for alias in aliases}
    return {_spelling(name): variant for name, variant in names.items()}


@cache
def _built_in(family: str, variant: str) -> Soc:
    return _describe(_document(family) | {"default": variant}, None)


def _from_file(path: Path, extended_by: tuple[Path, ...]) -> Soc:
    if os.path.realpath(path) in map(os.path.realpath, extended_by):
        raise InputError(
            f"chip files extend each other in a cycle: {' -> '.join(map(str, (*extended_by, path)))}"
        )
    if len(extended_by) > _MAX_DEPTH:
        raise InputError(f"{extended_by[0]}: more than {_MAX_DEPTH} chip files extend one another")
    written = read_yaml(path)
    try:
        document = read.section("a chip file", written, (*_FILE_KEYS, *KEYS))
        read.whole(1, 1)("format", document.get("format", 1))
        base = (
            _find(read.text("extends", document["extends"]), path.parent) if "extends" in document else None
        )
        if isinstance(base, Path):
            base = _from_file(base, (*extended_by, path))
        soc = _describe({"name": path.stem} | document, base)
        return soc if base else _with_optional_rows(soc)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _with_optional_rows(soc: Soc) -> Soc:
    if soc.family not in _families():
        return soc
    family = load_soc(soc.family)
    rows = {name: family.dtype_table[name] for name in _OPTIONAL_ROWS.split()}
    return dataclasses.replace(
        soc,
        dtype_table=read.Table(rows | dict(soc.dtype_table)),
        dtypes_not_modelled=soc.dtypes_not_modelled or family.dtypes_not_modelled,
    )


def _describe(document: Mapping[str, Any], base: Soc | None) -> Soc:
    """The chip of a file's keys: for a file with variants, the default one."""
    fields = {key: value for key, value in document.items() if key not in _FILE_KEYS}
    if variants := read.mapping("variants", document.get("variants")):
        name = read.match(document.get("default", next(iter(variants))), variants, "variant")
        own = read.section(str(name), variants[name], KEYS)
        if twice := [key for key in own if key in fields and key != "name" and base is None]:
            raise InputError(f"{twice[0]} is given both for the whole family and for {name}")
        fields |= {"name": name} | own
    elif "default" in document:
        raise InputError("default chooses among variants, but there are none; name the chip with 'extends'")
    if base is not None:
        return build_soc(fields, base)
    timing = fields.pop("timing", None)
    figures = dict(_timing(str(fields.get("family"))) or {})
    by_variant = figures.pop("variants", {})
    soc = build_soc(fields | {"timing": figures})
    for pattern, changes in by_variant.items():
        if fnmatchcase(soc.name, pattern):
            soc = soc.replace(timing=changes)
    return soc.replace(timing=timing) if timing else soc


@cache
def _timing(family: str) -> Any:
    path = _folder() / "timing" / f"{family}.yaml"
    return read_own_yaml(path) if family in _families() and path.is_file() else None
