"""`npusim pyasc`: run a program written for the vendor's Python front end."""

import argparse
import sys

from npusim.cli import flags, launches, output
from npusim.errors import InputError
from npusim.findings.log import KernelFault
from npusim.findings.tracebacks import user_traceback
from npusim.formats.atomic import check_targets
from npusim.pyasc import Session, install, run_script


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_flags(parser)
    parser.usage = "%(prog)s [options] SCRIPT [ARGS]"
    parser.add_argument(
        "program",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT [ARGS]",
        help="the options above may follow SCRIPT too; all else, and all after --, is the script's",
    )


def _add_flags(parser: argparse.ArgumentParser) -> None:
    flags.add(parser, "--soc", "--report", "--trace", *flags.OPTION_FLAGS, "--strict", "--json")


def main(args: argparse.Namespace) -> int:
    script, arguments = _split(args)
    files = launches.files_of(args)
    check_targets(files.values(), reading=[script])
    options = flags.settings(args, soc=None, timing=bool(files), record="steps" if args.report else "none")
    with install(soc=args.soc, options=options, warn=False) as session, output.quiet_for_json(args.json):
        script_status, failure = _run(session, script, arguments)
    return launches.conclude(args, script, session.runs, session.findings, script_status, failure)


def _split(args: argparse.Namespace) -> tuple[str, list[str]]:
    """The script and its own arguments. Our flags among them go into `args`."""
    words = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not words:
        raise InputError("name the script to run, as in `npusim pyasc add.py`")
    script, *rest = words
    end = rest.index("--") if "--" in rest else len(rest)
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    _add_flags(parser)
    try:
        _, others = parser.parse_known_args(rest[:end], args)
    except argparse.ArgumentError as error:
        raise InputError(f"{error}; if it is meant for the script, put -- before it") from None
    return script, [*others, *rest[end + 1 :]]


def _run(session: Session, script: str, arguments: list[str]) -> tuple[int, str | None]:
    """The script's own exit status, and why it is not 0."""
    try:
        run_script(script, arguments)
    except KernelFault as fault:
        if not any(finding is fault.finding for finding in session.findings):  # raised outside a launch
            session.findings.append(fault.finding)
        return 1, None
    except SystemExit as stop:
        if stop.code:
            status = stop.code if isinstance(stop.code, int) else 1
            return status, f"the script exited with {stop.code!r}"
    except InputError as error:
        if not session.findings:
            raise
        print(f"npusim: error: {error}", file=sys.stderr)
        return 2, "the script gave a launch bad input"
    except (BrokenPipeError, MemoryError):
        raise
    except Exception as error:
        sys.stdout.flush()
        print(user_traceback(error), end="", file=sys.stderr)
        return 1, f"the script raised {type(error).__name__}"
    return 0, None
