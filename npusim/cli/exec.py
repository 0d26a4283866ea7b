"""`npusim exec`: build and run a whole C++ program."""

import argparse

from npusim.cli import flags, launches, output, subject
from npusim.errors import InputError
from npusim.formats.atomic import check_targets
from npusim.frontends.cpp.programs.program import run_program

_STANDARD_ERROR = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] SOURCE... [-- ARGS]"
    _add_flags(parser)
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        metavar="SOURCE... [-- ARGS]",
        help=".cpp and .asc files, and the arguments of main",
    )


def _add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--op",
        action="append",
        default=[],
        metavar="DIR",
        help="an operator whose aclnn pair the program calls",
    )
    subject.add_compiler_flags(parser)
    flags.add(parser, "--soc", "--report", "--trace", *flags.OPTION_FLAGS, "--budget", "--strict", "--json")


def main(args: argparse.Namespace) -> int:
    sources, arguments = _split(args)
    files = launches.files_of(args)
    check_targets(files.values(), reading=sources)
    options = flags.settings(args, timing=bool(files), record="steps" if args.report else "none")
    with output.quiet_for_json(args.json):
        result = run_program(
            sources, arguments, operators=args.op, include=args.include, define=subject.macros(args),
            stdout=_STANDARD_ERROR if args.json else None, options=options,
        )  # fmt: skip
    failure = f"the program exited with {result.exit_code}" if result.exit_code else None
    return launches.conclude(args, sources[0], result.runs, result.findings, result.status, failure)


def _split(args: argparse.Namespace) -> tuple[list[str], list[str]]:
    """The sources, and what follows `--`. Our flags among the sources go into `args`."""
    end = args.words.index("--") if "--" in args.words else len(args.words)
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    _add_flags(parser)
    try:
        _, sources = parser.parse_known_args(args.words[:end], args)
    except argparse.ArgumentError as error:
        raise InputError(str(error)) from None
    if stray := [word for word in sources if word.startswith("-")]:
        raise InputError(
            f"npusim exec has no option {stray[0]}; if it is meant for the program, put -- before it"
        )
    if not sources:
        raise InputError("name the program's source files, as in `npusim exec add.asc`")
    return sources, args.words[end + 1 :]
