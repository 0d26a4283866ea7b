"""`npusim check`: search operators' shapes, dtypes and chips for a fault."""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any

from rich.text import Text

from npusim.cli import flags, output, subject
from npusim.cli.main import FAILED, INTERRUPTED, PASSED
from npusim.errors import InputError
from npusim.formats.atomic import check_targets
from npusim.host.loading import load_operator
from npusim.studies.check.many import Checked, CheckResults, check_all, is_tree
from npusim.studies.check.result import CheckResult
from npusim.studies.check.search import BUDGET, MAX_ELEMENTS, check


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ops",
        metavar="OP",
        nargs="+",
        help="a built-in's name, a C++ directory, file.py[:name], or a tree of them",
    )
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
    parser.add_argument("--junit", metavar="FILE", help="write a test for each operator as JUnit XML")
    subject.add_arguments(parser)


def main(args: argparse.Namespace) -> int:
    check_targets(
        [args.junit], reading=[name.partition(".py:")[0] + ".py" * (".py:" in name) for name in args.ops]
    )
    several = len(args.ops) > 1 or is_tree(args.ops[0])
    with output.silenced(), output.progress("check") as progress:
        result = _several(args, progress) if several else _one(args, progress)
    if args.json:
        output.print_json(result.to_dict())
    else:
        output.show([Text(text, style) for text, style in result.lines()][not several :])
    if isinstance(result, CheckResult) and result.error:
        raise InputError(result.error)
    if result.interrupted:
        return INTERRUPTED
    if isinstance(result, CheckResult) and not result.cases:
        raise InputError("every case was rejected, so nothing was tested")
    return PASSED if result.ok else FAILED


def _one(args: argparse.Namespace, progress: Callable[[int, int], None]) -> CheckResult:
    args.op, start = args.ops[0], time.perf_counter()
    subject.settle(args)
    result = check(args.op, progress=progress, **_keywords(args, load_operator(args.op).input_names))
    if args.junit is not None:
        CheckResults([Checked(args.ops[0], result, seconds=time.perf_counter() - start)]).write_junit(
            args.junit
        )
    return result


def _several(args: argparse.Namespace, progress: Callable[[int, int], None]) -> CheckResults:
    named = [text.partition("=")[0] for text in (*args.dtype, *args.range) if "=" in text]
    additions = {"golden": args.golden, "include": args.include, "define": subject.macros(args)}
    results = check_all(args.ops, progress=progress, **additions, **_keywords(args, named))
    if args.junit is not None:
        results.write_junit(args.junit)
    return results


def _keywords(args: argparse.Namespace, inputs: Sequence[str]) -> dict[str, Any]:
    plain = ("soc", "seed", "effort", "max_elements", "budget", "strict", "fail_fast", "jobs", "scheduler")
    return (
        {name: getattr(args, name) for name in plain}
        | flags.options(args)
        | {
            "dtype": dtypes(args.dtype, inputs),
            "attrs": flags.literals("--attr", args.attr),
            "ranges": flags.by_input("--range", args.range, inputs, flags.value_range),
            "overrides": flags.literals("--set", args.set),
        }
    )


def dtypes(given: list[str], inputs: Sequence[str]) -> Any:
    """Any of several dtypes, or one for each input that is named."""
    if any("=" in text for text in given):
        return flags.per_input("--dtype", given, inputs, str)
    return [name for text in given for name in text.split(",")] or None
