"""`npusim diff`: compare two operators, or one on two chips, bit for bit."""

import argparse
import os
from typing import Any

from rich.text import Text

from npusim.cli import flags, output, subject
from npusim.cli.check import dtypes
from npusim.cli.main import BAD_INPUT, FAILED, INTERRUPTED, PASSED
from npusim.errors import InputError
from npusim.host.loading import load_operator
from npusim.studies.diff.study import MAX_ELEMENTS, diff


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "a", metavar="A", help="a built-in's name, a C++ directory, or path/to/file.py[:name]"
    )
    parser.add_argument("b", metavar="B", nargs="?", help="the other operator (default: A again)")
    parser.add_argument("--soc", action="append", help="one chip for both; or twice, for A and then for B")
    flags.add(
        parser, "--shape", "--dtype", "--range", "--attr", "--set", "--seed", "--edge-values", "--structure"
    )
    flags.add(parser, "--effort")
    parser.add_argument(
        "--max-elements",
        type=flags.count,
        default=MAX_ELEMENTS,
        metavar="N",
        help="the largest tensor of a search (default: 2^22)",
    )
    flags.add(parser, "--jobs", "--scheduler", "--json", *flags.OPTION_FLAGS)
    subject.add_arguments(parser)
    parser.epilog = "With no --shape it searches. In --attr and --set, a.NAME and b.NAME are for one side."


def main(args: argparse.Namespace) -> int:
    with output.silenced(), output.progress("diff") as progress:
        a, b = _operators(args)
        inputs = load_operator(a).input_names
        result = diff(
            a,
            b,
            shape=flags.by_input("--shape", args.shape, inputs, flags.shapes) or None,
            soc=args.soc,
            dtype=dtypes(args.dtype, inputs),
            attrs=flags.literals("--attr", args.attr),
            ranges=flags.per_input("--range", args.range, inputs, flags.value_range),
            seed=args.seed,
            edge_values=args.edge_values,
            structure=args.structure,
            effort=args.effort,
            max_elements=args.max_elements,
            jobs=args.jobs,
            scheduler=args.scheduler,
            progress=progress,
            overrides=flags.literals("--set", args.set),
            **flags.options(args),
        )
    if args.json:
        output.print_json(result.to_dict())
    else:
        output.show([Text(text, style) for text, style in result.lines()])
    if result.interrupted:
        return INTERRUPTED
    return (
        PASSED if result.ok else FAILED if result.cases or result.faults or result.comparisons else BAD_INPUT
    )


def _operators(args: argparse.Namespace) -> list[Any]:
    """--golden and the outputs' shapes are for both, and -I and -D for those that are C++ directories."""
    native = [name for name in (args.a, args.b) if name and os.path.isdir(name.rpartition(":")[0] or name)]
    if (args.include or args.define) and not native:
        raise InputError("-I and -D are for a C++ directory, and neither operator is one")
    found, given = [], dict(vars(args))
    for name in (args.b, args.a):  # what is left of A's flags is for the inputs
        vars(args).update(given | {"op": name} | ({} if name in native else {"include": [], "define": []}))
        if name is not None:
            subject.settle(args)
        found.append(args.op)
    return found[::-1]
