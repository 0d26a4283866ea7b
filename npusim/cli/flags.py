"""The flags that several commands share, and their values."""

import argparse
import ast
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from npusim.errors import InputError

T = TypeVar("T")


def count(text: str) -> int:
    """A number as people write a size: 1000000, 1,000,000, 1e6, 2^20 or 2**20."""
    match = re.fullmatch(r"(\d{1,20})(?:(\^|\*\*|e)(\d\d?))?", re.sub(r"[_ ]|,(?=\d{3})", "", text.lower()))
    if not match:
        raise argparse.ArgumentTypeError(f"expected a number such as 1000000, 1e6 or 2^20, not {text!r}")
    base, sign, power = int(match[1]), match[2], int(match[3] or 1)
    return base * 10**power if sign == "e" else base**power


_MOST_ELEMENTS = 2**59
_MANY = {"action": "append", "default": []}
_FLAGS: dict[str, dict[str, Any]] = {
    "op": {"metavar": "OP", "help": "a built-in's name, a C++ directory, or path/to/file.py[:name]"},
    "--soc": {"help": "a chip's family, variant or YAML file"},
    "--shape": {**_MANY, "metavar": "[INPUT=]4,8", "help": "the inputs' shape; '' or () is a scalar"},
    "--dtype": {**_MANY, "metavar": "[INPUT=]DTYPE", "help": "the inputs' element type"},
    "--range": {**_MANY, "metavar": "[INPUT=]LOW:HIGH", "help": "of random data (default: --range=-2:2)"},
    "--seed": {"type": int, "default": 0, "metavar": "N", "help": "of random data (default: 0)"},
    "--edge-values": {"action": "store_true", "help": "mix zeros, halves, extremes and NaN into the data"},
    "--structure": {"metavar": "KIND", "help": "of the data: zeros, constant, ties, outlier or short"},
    "--effort": {"type": float, "default": 1.0, "metavar": "X", "help": "scale the number of cases"},
    "--attr": {**_MANY, "metavar": "NAME=VALUE", "help": "set an attribute"},
    "--set": {**_MANY, "metavar": "FIELD=VALUE", "help": "override a field of the tiling"},
    "--allow": {**_MANY, "metavar": "KIND", "help": "turn one kind of finding into a note"},
    "--keep-going": {"action": "store_true", "help": "carry on after an error, as the device would"},
    "--strict": {"action": "store_true", "help": "fail on a warning too"},
    "--core-order": {"default": "forward", "metavar": "ORDER", "help": "forward, reverse, random, or as 3,0"},
    "--poison": {"default": "nan", "metavar": "BYTE", "help": "undefined memory holds a byte, nan or zero"},
    "--saturate": {"action": "store_true", "help": "saturation mode instead of INF/NAN mode"},
    "--no-auto-sync": {"action": "store_true", "help": "as if compiled with --cce-auto-sync=off"},
    "--input": {**_MANY, "metavar": "INPUT=FILE", "help": "read an input from a .npy or raw .bin file"},
    "--budget": {"type": count, "metavar": "N", "help": "fail a core after this many instructions"},
    "--edge-cores-only": {"action": "store_true", "help": "run only the first and the last core"},
    "--warm-l2": {"action": "store_true", "help": "for the time estimate, the inputs start in L2"},
    "--report": {"metavar": "FILE", "help": "write an HTML report with a stepper"},
    "--trace": {"metavar": "FILE", "help": "write the timeline as Chrome trace JSON, for Perfetto"},
    "--jobs": {"type": int, "default": 1, "metavar": "N", "help": "processes to use (default: 1)"},
    "--scheduler": {"metavar": "ADDRESS", "help": "send the work to this Dask scheduler"},
    "--json": {"action": "store_true", "help": "print one JSON object and nothing else"},
}

#: The flags that `options` reads.
OPTION_FLAGS = ("--allow", "--keep-going", "--core-order", "--poison", "--saturate", "--no-auto-sync")


def add(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(name, **_FLAGS[name])


def joined(arguments: Sequence[str]) -> list[str]:
    """`--range -2:2` as `--range=-2:2`: argparse would take the value for a flag."""
    result: list[str] = []
    for word in arguments:
        if result[-1:] == ["--range"] and word.startswith("-") and ":" in word:
            result[-1] += f"={word}"
        else:
            result.append(word)
    return result


def options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of Options that OPTION_FLAGS give. The chip and the overrides are the command's own business."""
    return {
        "allow": tuple(kind.strip() for kinds in args.allow for kind in kinds.split(",")),
        "on_fault": "report" if args.keep_going else "raise",
        "core_order": args.core_order,
        "poison": args.poison,
        "saturate": args.saturate,
        "auto_sync": False if args.no_auto_sync else None,
    }


def settings(args: argparse.Namespace, **own: Any) -> Any:
    """The Options that the command's shared flags give, with `own` on top."""
    from npusim.machine.options import Options

    given = {key: getattr(args, key, None) for key in ("soc", "budget", "edge_cores_only", "warm_l2")}
    if given["budget"] == 0:
        raise InputError("--budget is at least 1, not 0")
    if "overrides" not in own:
        given["overrides"] = literals("--set", getattr(args, "set", ()))
    return Options(
        **options(args), **{key: value for key, value in (given | own).items() if value is not None}
    )


def files(flag: str, given: Iterable[str], names: Sequence[str]) -> dict[str, list[str]]:
    """`NAME=FILE` arguments. The name may be left out where there is only one."""
    found: dict[str, list[str]] = {}
    for text in given:
        name, equals, path = text.partition("=")
        if not equals and len(names) != 1:
            raise InputError(f"{flag} takes NAME=FILE with one of {', '.join(names)}, not {text!r}")
        found.setdefault(name.strip() if equals else names[0], []).append(path if equals else text)
    return found


def pairs(flag: str, given: Iterable[str]) -> dict[str, str]:
    """`NAME=VALUE` arguments as a dict."""
    found = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{flag} takes NAME=VALUE, not {text!r}")
        found[name.strip()] = value
    return found


def literals(flag: str, given: Iterable[str]) -> dict[str, Any]:
    """`NAME=VALUE` arguments, with each value read by `literal`."""
    return {name: literal(value) for name, value in pairs(flag, given).items()}


def literal(text: str) -> Any:
    """A number, true, false, none, a list such as `0,2`, or else the text itself."""
    words = {"true": True, "false": False, "none": None, "null": None}
    text = text.strip()
    if text.lower() in words:
        return words[text.lower()]
    if text.lower().lstrip("+-") in ("inf", "nan"):
        return float(text)
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
    return tuple(value) if isinstance(value, list) else value


def per_input(
    flag: str, given: Iterable[str], inputs: Sequence[str], parse: Callable[[str], T]
) -> dict[str, T]:
    """A value for each input that has one: `VALUE` is for all, and `INPUT=VALUE` for one."""
    for_all: dict[str, T] = {}
    for_one: dict[str, T] = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not equals:
            for_all = dict.fromkeys(inputs, parse(text))
        elif name in inputs:
            for_one[name] = parse(value)
        else:
            raise InputError(f"{flag} {text}: there is no input {name!r}; the inputs are {', '.join(inputs)}")
    return for_all | for_one


def by_input(
    flag: str, given: Sequence[str], inputs: Sequence[str], parse: Callable[[str], T]
) -> dict[str, T]:
    """As `per_input`, but a value for all stays one entry, under the key that `run_operator` knows."""
    from npusim.host.inputs.shapes import EVERY

    for_all = per_input(flag, [text for text in given if "=" not in text], [EVERY], parse)
    return for_all | per_input(flag, [text for text in given if "=" in text], inputs, parse)


def shapes(text: str) -> tuple[int, ...] | list[tuple[int, ...]] | None:
    """One shape, `none` for no tensor, or a tensor list as `4,8;16`."""
    if text.strip().lower() == "none":
        return None
    return [shape(part) for part in text.split(";") if part.strip()] if ";" in text else shape(text)


def shape(text: str) -> tuple[int, ...]:
    """`4,8`, `4x8` or `[4, 8]`. Nothing at all, `()` or `scalar` is rank 0."""
    words = text.lower().replace("scalar", "").strip("()[] ").replace("x", " ").replace(",", " ").split()
    if not all(word.isdecimal() for word in words):
        raise InputError(f"a shape is whole numbers with commas, such as 4,8; not {text!r}")
    if any(len(word) >= 20 for word in words) or math.prod(int(word) or 1 for word in words) > _MOST_ELEMENTS:
        raise InputError(f"the shape {text!r} is too large: its bytes cannot be counted in 64 bits")
    return tuple(map(int, words))


def value_range(text: str) -> tuple[float, float]:
    """`LOW:HIGH`."""
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"a range is LOW:HIGH, such as -2:2; not {text!r}") from None
    return low, high
