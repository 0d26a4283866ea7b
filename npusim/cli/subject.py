"""The flags that say more about a command's operator than its name or files do."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from npusim.cli import flags
from npusim.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what the operator's files do not say")
    group.add_argument("--golden", metavar="FUNCTION", help="as numpy.tanh, torch.sin or file.py:name")
    add_compiler_flags(group)


def add_compiler_flags(group: Any) -> None:
    group.add_argument(
        "-I", dest="include", action="append", default=[], metavar="DIR", help="of C++ headers"
    )
    group.add_argument(
        "-D", dest="define", action="append", default=[], metavar="NAME[=VALUE]", help="a C++ macro"
    )


def macros(args: argparse.Namespace) -> dict[str, str | None]:
    return {
        name: value if sign else None for name, sign, value in (text.partition("=") for text in args.define)
    }


def settle(args: argparse.Namespace) -> None:
    """Where flags add to the operator, put the result in `args.op`. A `--shape` or `--dtype` of an output is one."""
    named = [text for text in (*getattr(args, "shape", ()), *getattr(args, "dtype", ())) if "=" in text]
    from_files = args.op is not None and (os.path.exists(args.op) or ":" in args.op)
    if not (args.golden or args.include or args.define or (named and from_files)):
        return
    if args.op is None:
        raise InputError("--golden, -I and -D need --op")
    from npusim.host.additions import with_additions
    from npusim.host.loading import load_operator

    op = load_operator(args.op, include=args.include, define=macros(args))
    shapes = {name: flags.shapes(text) for name, text in _take(args, "shape", op.output_names).items()}
    dtypes = _take(args, "dtype", op.output_names)
    args.op = with_additions(op, args.golden, shapes, dtypes) if args.golden or shapes or dtypes else op


def _take(args: argparse.Namespace, flag: str, names: Sequence[str]) -> dict[str, str]:
    """Remove the values of a flag that start with one of `names`, and return them by name."""
    given = getattr(args, flag, [])
    taken = [text for text in given if "=" in text and text.partition("=")[0] in names]
    if taken:
        setattr(args, flag, [text for text in given if text not in taken])
    return flags.pairs(f"--{flag}", taken)
