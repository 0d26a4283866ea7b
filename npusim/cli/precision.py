"""`npusim precision`: compare the accuracy of variants, and rank the lines that lose the bits."""

import argparse
import itertools
import sys
from collections.abc import Sequence
from typing import Any

from npusim.cli import flags, output
from npusim.cli.main import FAILED
from npusim.errors import InputError
from npusim.formats.atomic import check_targets
from npusim.formats.tensors import load_tensor
from npusim.host.inputs.shapes import EVERY, linked
from npusim.host.interface import OperatorBase
from npusim.host.parameters import Input
from npusim.studies.precision import Study, precision
from npusim.studies.precision.instructions import load_subject
from npusim.studies.precision.plot import check_plottable
from npusim.studies.precision.results import OVERFLOW
from npusim.studies.precision.samples import DISTRIBUTIONS
from npusim.studies.precision.table import lines
from npusim.studies.precision.variants import require_inputs
from npusim.studies.spelling import spelling

_STANDARD_OUTPUT = "-"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def many(flag: str, metavar: str, text: str) -> None:
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=text)

    parser.add_argument(
        "op",
        metavar="OP",
        help="a built-in, a C++ directory, path/to/file.py[:name], or an instruction such as Reciprocal",
    )
    parser.add_argument("others", nargs="*", metavar="OP", help="more operators, to compare with the first")
    many("--vary", "NAME[=A,B]", "compare these values of an attribute, or all its legal ones")
    many("--soc", "CHIP[,CHIP]", "the chips to compare, or all (default: ascend910b)")
    many("--dtype", "[INPUT=]A[,B]", "the dtypes to compare (default: the operator's own)")
    flags.add(parser, "--attr", "--shape", "--range", "--seed", "--input")
    parser.add_argument(
        "--distribution", choices=DISTRIBUTIONS, default="uniform", help="of random data (default: uniform)"
    )
    parser.add_argument(
        "--edge-values", dest="distribution", action="store_const", const="edge", help="--distribution edge"
    )
    parser.add_argument(
        "--exhaustive", action="store_true", help="try every value of the first input, or all in its --range"
    )
    parser.add_argument("--sweep", metavar="INPUT", help="--exhaustive, for another input than the first")
    parser.add_argument("--blame", action="store_true", help="rank the kernel's lines by the error they add")
    parser.add_argument("--plot", metavar="FILE", help="draw the errors, as PNG, SVG or PDF")
    parser.add_argument(
        "--csv", nargs="?", const=_STANDARD_OUTPUT, metavar="FILE", help="write the table as CSV, or print it"
    )
    flags.add(parser, "--json", "--jobs", "--scheduler", "--set", *flags.OPTION_FLAGS)
    parser.add_argument(
        "--strict", action="store_true", help="exit with 1 if a variant fails its verdict, or has a warning"
    )


def main(args: argparse.Namespace) -> int:
    with output.quiet_for_json(args.json or args.csv == _STANDARD_OUTPUT):
        operator = load_subject(args.op)
        names, files = operator.input_names, flags.files("--input", args.input, operator.input_names)
        require_inputs(operator, files)
        _check_targets(args, files)
        shapes = flags.by_input("--shape", args.shape, names, flags.shapes)
        dtypes = _dtypes(args.dtype, names)
        inputs = {
            item.name: _loaded(item, files[item.name], dtypes, _shape_of(operator, shapes, item.name))
            for item in operator.inputs
            if item.name in files
        }
        with output.progress("precision") as progress:
            study = precision(
                [operator, *args.others],
                vary=_varied(args.vary),
                soc=[chip for text in args.soc for chip in text.split(",")] or None,
                dtype=dtypes,
                attrs=flags.literals("--attr", args.attr),
                shape=shapes,
                ranges=flags.per_input("--range", args.range, names, flags.value_range),
                distribution=args.distribution,
                inputs=inputs,
                seed=args.seed,
                exhaustive=args.sweep or args.exhaustive,
                blame=args.blame,
                plottable=args.plot is not None,
                jobs=args.jobs,
                scheduler=args.scheduler,
                progress=progress,
                options=flags.settings(args, soc=None),
            )
    try:
        if args.json:
            output.print_json(study.to_dict())
        elif args.csv == _STANDARD_OUTPUT:
            print(study.to_csv(), end="")
        else:
            output.show(lines(study))
    finally:  # a reader that leaves early does not cost the files
        if args.csv not in (None, _STANDARD_OUTPUT):
            study.write_csv(args.csv)
        if args.plot is not None and any(variant.outputs for variant in study.variants):
            study.plot(args.plot)
        elif args.plot is not None:
            print(f"npusim: no variant ran, so {args.plot} was not written", file=sys.stderr)
    return _exit_status(study, args.strict)


def _exit_status(study: Study, strict: bool) -> int:
    """A variant that is too inaccurate is an answer of the comparison, so only `strict` makes it a failure."""
    overflowed = any(variant.verdict == OVERFLOW for variant in study.variants)
    if not study.measured or (strict and (not study.ok or overflowed)):
        return FAILED
    warnings = [f for variant in study.variants for f in variant.findings if f.severity == "warning"]
    return output.exit_status(warnings, strict)


def _check_targets(args: argparse.Namespace, files: dict[str, list[str]]) -> None:
    if args.csv == _STANDARD_OUTPUT and args.json:
        raise InputError("--json takes standard output, so --csv needs a file")
    if args.csv == _STANDARD_OUTPUT and args.blame:
        raise InputError("the CSV has no blame: give --csv a file, or use --json")
    if args.plot is not None:
        check_plottable(args.plot)
    taken = [name := spelling(args.op), name.rpartition(":")[0], *args.soc, *itertools.chain(*files.values())]
    check_targets([args.plot, None if args.csv == _STANDARD_OUTPUT else args.csv], taken)


def _varied(given: list[str]) -> dict[str, list[Any] | None]:
    """`NAME`, `NAME=A,B`, or `NAME=0;0,1` where the values have commas themselves."""
    varied: dict[str, list[Any] | None] = {}
    for text in given:
        name, equals, values = (part.strip() for part in text.partition("="))
        found = [
            flags.literal(value) for value in values.split(";" if ";" in values else ",") if value.strip()
        ]
        varied[name] = [*(varied.get(name) or ()), *found] if equals else None
    return varied


def _dtypes(given: list[str], names: Sequence[str]) -> list[Any] | None:
    """The dtypes for all inputs; or, once any input has its own, a dict for each combination."""
    shared = [dtype for text in given if "=" not in text for dtype in text.split(",")]
    own = flags.per_input("--dtype", [text for text in given if "=" in text], names, lambda t: t.split(","))
    if not own:
        return shared or None
    return [
        dict.fromkeys(names if rest else (), rest) | dict(zip(own, chosen, strict=True))
        for rest in shared or [""]
        for chosen in itertools.product(*own.values())
    ]


def _shape_of(operator: OperatorBase, shapes: dict[str, Any], name: str) -> Any:
    shape = next(linked(operator, shapes))[name] if EVERY in shapes else shapes.get(name)
    return shape[0] if name not in shapes and isinstance(shape, list) and len(shape) == 1 else shape


def _loaded(item: Input, paths: list[str], dtypes: list[Any] | None, shape: Any) -> Any:
    """A file that does not say what it holds is read as the first dtype named."""
    if len(paths) > 1 and not item.many:
        raise InputError(f"--input names '{item.name}' {len(paths)} times")
    dtype = dtypes[0] if dtypes else None
    dtype = dtype.get(item.name) if isinstance(dtype, dict) else dtype
    shapes = shape if isinstance(shape, list) and len(shape) == len(paths) else [shape] * len(paths)
    arrays = []
    for path, extents in zip(paths, shapes, strict=True):
        if isinstance(extents, list):
            raise InputError(f"'{item.name}' has {len(extents)} shapes for {len(paths)} files")
        try:
            arrays.append(load_tensor(path, None, extents))
        except InputError:
            if dtype is None:
                raise
            arrays.append(load_tensor(path, dtype, extents))
    return arrays if item.many else arrays[0]
