"""How the command line spells operators, chips, values and options, for the commands that repeat a case."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from npusim.chips.soc import Soc, load_soc
from npusim.errors import InputError
from npusim.host.catalog import list_operators
from npusim.host.interface import OperatorBase
from npusim.host.loading import load_operator
from npusim.machine.options import Options


def spelling(op: Any) -> str:
    """The name of an operator that was given as `op`. It holds in any directory."""
    if not isinstance(op, OperatorBase):
        text = os.fspath(op)
        path, colon, name = text.rpartition(":")
        if path.lower().endswith(".py") or os.path.isdir(os.path.join(path or text, "op_host")):
            path, colon, name = (path, colon, name) if path else (text, "", "")
            return os.path.abspath(path) + colon + name
        return os.path.abspath(text) if text.lower().endswith(".py") else text
    if op.loaded_from:
        return op.loaded_from.spelling
    if op.name in list_operators() and load_operator(op.name) is op:
        return op.name
    for module, name in op.variables():
        if file := getattr(module, "__file__", None):
            return f"{os.path.abspath(file)}:{name}"
    return f"{op.site.file if op.site else 'FILE.py'}:{op.name}"


def operator_flags(op: Any) -> list[str]:
    """The flags that a command line needs beside that name, such as `--golden numpy.tanh`."""
    return list(op.loaded_from.flags) if isinstance(op, OperatorBase) and op.loaded_from else []


def soc_spelling(soc: Any) -> str:
    """A Soc that was changed in Python has no spelling, and its name would bring another chip."""
    if not isinstance(soc, Soc):
        return os.path.abspath(soc) if os.path.isfile(soc) else os.fspath(soc)
    try:
        return soc.name if load_soc(soc.name) == soc else "YOUR_CHIP.yaml"
    except InputError:
        return "YOUR_CHIP.yaml"


def literal(value: Any) -> str:
    """A value as `--attr` reads it back."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str):
        plain = value.isidentifier() and value.lower() not in ("true", "false", "none", "null", "inf", "nan")
        return value if plain else repr(value)
    if isinstance(value, list | tuple) and any(isinstance(item, str) for item in value):
        return repr(value)
    return repr(value).replace(", ", ",")


def flag(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def pairs(name: str, values: Mapping[str, Any]) -> list[str]:
    return [word for key, value in values.items() for word in (name, f"{key}={literal(value)}")]


def option_flags(options: Options) -> list[str]:
    """The flags for the options that are not the usual ones, but for the chip."""
    usual, order = Options(), options.core_order
    cores = order if isinstance(order, str) else ",".join(map(str, order))
    words = pairs("--set", options.overrides)
    for differs, flags in (
        (options.budget, ["--budget", str(options.budget)]),
        (options.allow, ["--allow", ",".join(options.allow)]),
        (options.on_fault != usual.on_fault, ["--keep-going"]),
        (cores not in ("", usual.core_order), ["--core-order", cores]),
        (options.poison != usual.poison, ["--poison", str(options.poison)]),
        (options.saturate, ["--saturate"]),
        (options.auto_sync is False, ["--no-auto-sync"]),
    ):
        words += flags if differs else []
    return words
