"""`npusim check`: search an operator's shapes, dtypes and chips for a fault."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from rich.text import Text

from npusim.cli import flags, output
from npusim.cli.main import BAD_INPUT, FAILED, INTERRUPTED, PASSED
from npusim.errors import InputError
from npusim.host.loading import load_operator
from npusim.studies.check.search import BUDGET, MAX_ELEMENTS, check


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add(parser, "op")
    parser.add_argument(
        "--soc", action="append", help="only this chip; may be repeated (default: every family)"
    )
    flags.add(parser, "--dtype", "--range", "--attr", "--seed", "--effort")
    parser.add_argument(
        "--max-elements",
        type=flags.count,
        default=MAX_ELEMENTS,
        metavar="N",
        help="the largest tensor (default: 2^33)",
    )
    parser.add_argument(
        "--budget",
        type=flags.count,
        default=BUDGET,
        metavar="N",
        help=f"the instructions after which a core that gets nowhere fails (default: {BUDGET})",
    )
    parser.add_argument("-x", "--fail-fast", action="store_true", help="end the search at the first fault")
    flags.add(parser, "--jobs", "--scheduler", "--json", "--strict", "--set", *flags.OPTION_FLAGS)


def main(args: argparse.Namespace) -> int:
    with output.silenced(), output.progress("check") as progress:
        inputs = [item.name for item in load_operator(args.op).inputs]
        result = check(
            args.op,
            soc=args.soc,
            dtype=dtypes(args.dtype, inputs),
            attrs=flags.literals("--attr", args.attr),
            ranges=flags.per_input("--range", args.range, inputs, flags.value_range),
            seed=args.seed,
            effort=args.effort,
            max_elements=args.max_elements,
            budget=args.budget,
            strict=args.strict,
            fail_fast=args.fail_fast,
            jobs=args.jobs,
            scheduler=args.scheduler,
            progress=progress,
            overrides=flags.literals("--set", args.set),
            **flags.options(args),
        )
    if args.json:
        output.print_json(result.to_dict())
    else:
        output.show([Text(text, style) for text, style in result.lines()][1:])
    if result.error:
        raise InputError(result.error)
    if result.interrupted:
        return INTERRUPTED
    if not result.cases:
        print("npusim: error: every case was rejected, so nothing was tested", file=sys.stderr)
        return BAD_INPUT
    return PASSED if result.ok else FAILED


def dtypes(given: list[str], inputs: Sequence[str]) -> Any:
    """Any of several dtypes, or one for each input that is named."""
    if any("=" in text for text in given):
        return flags.per_input("--dtype", given, inputs, str)
    return [name for text in given for name in text.split(",")] or None
