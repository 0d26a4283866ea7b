"""`npusim run`: run an operator on files or random data, and show what happened."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from npusim.cli import flags, output
from npusim.errors import InputError
from npusim.findings.tracebacks import user_traceback
from npusim.host.loading import load_operator
from npusim.host.run import Run
from npusim.studies.run import run_operator

_QUIET_SECONDS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def files(flag: str, metavar: str, help: str) -> None:
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=help)

    def switch(flag: str, help: str) -> None:
        parser.add_argument(flag, action="store_true", help=help)

    flags.add(parser, "op", "--soc", "--shape", "--dtype", "--range", "--seed", "--attr", "--set")
    flags.add(parser, "--edge-values", "--structure", "--input")
    files("--output", "OUTPUT=FILE", "write an output to a .npy or raw .bin file")
    files("--expect", "OUTPUT=FILE", "compare an output with a device's dump, bit for bit")
    parser.add_argument(
        "--expect-ulp", type=int, metavar="N", help="let --expect pass differences of up to N ULP"
    )
    switch("--dry", "check addresses, order and time without values, at any size")
    flags.add(parser, "--edge-cores-only", "--budget", "--report", "--trace")
    switch("--no-timing", "skip the time estimate")
    flags.add(parser, "--warm-l2", *flags.OPTION_FLAGS, "--strict", "--json")


def main(args: argparse.Namespace) -> int:
    options = flags.settings(
        args, timing=not args.no_timing, record="summary" if args.report is None else "steps"
    )
    with output.quiet_for_json(args.json), _late_progress() as progress:
        operator = load_operator(args.op)
        inputs, outputs = operator.input_names, operator.output_names
        wanted = _one_file_each("--output", args.output, outputs)
        run = run_operator(
            operator,
            inputs=flags.files("--input", args.input, inputs),
            shape=flags.by_input("--shape", args.shape, inputs, flags.shapes),
            dtype=flags.by_input("--dtype", args.dtype, inputs, str),
            range=flags.by_input("--range", args.range, inputs, flags.value_range),
            seed=args.seed,
            edge_values=args.edge_values,
            structure=args.structure,
            dry=args.dry,
            attrs=flags.literals("--attr", args.attr),
            expect=_one_file_each("--expect", args.expect, outputs),
            expect_ulp=args.expect_ulp,
            outputs=wanted,
            report=args.report,
            trace=args.trace,
            strict=args.strict,
            progress=progress,
            options=options,
        )
    if run.exception:
        print(user_traceback(run.exception), end="", file=sys.stderr)
    status = output.exit_status(run.findings, args.strict)
    if args.json:
        output.print_json(run.to_dict() | {"ok": not status})
    else:
        _show(run, args, wanted)
    return status


@contextmanager
def _late_progress() -> Iterator[Callable[[int, int], None] | None]:
    """A bar for a long run only, and not under a debugger: it would get in the way of what a kernel prints."""
    start, draw = time.monotonic(), None

    def tell(done: int, total: int) -> None:
        nonlocal draw
        if draw is None and time.monotonic() - start > _QUIET_SECONDS and "pdb" not in sys.modules:
            draw = stack.enter_context(output.progress("cores"))
        if draw:
            draw(done, total)

    with ExitStack() as stack:
        yield tell if sys.stderr.isatty() else None


def _show(run: Run, args: argparse.Namespace, wanted: dict[str, str]) -> None:
    from npusim.report.terminal import print_run

    files = [
        f"{name} -> {path}{', from a run with errors' if run.faulted else ''}"
        if name in run.written
        else f"{name} was not written to {path}: the run gave no result"
        for name, path in wanted.items()
    ]
    files += [f"{what} -> {path}" for what, path in (("report", args.report), ("trace", args.trace)) if path]
    print_run(run, strict=args.strict, files=files)


def _one_file_each(flag: str, given: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    found = flags.files(flag, given, names)
    for name, paths in found.items():
        if len(paths) > 1:
            raise InputError(f"{flag} names '{name}' {len(paths)} times")
    return {name: paths[0] for name, paths in found.items()}
