"""`npusim pyasc`: run a program written for the vendor's Python front end."""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from typing import Any

from npusim.cli import flags, output
from npusim.errors import InputError
from npusim.findings.log import Finding, KernelFault
from npusim.findings.tracebacks import user_traceback
from npusim.formats.atomic import check_targets
from npusim.pyasc import Session, install, run_script
from npusim.report.files import save_report, save_trace
from npusim.report.words import counted

_MOST_KERNELS = 12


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
    files = {
        kind: path for kind, path in (("report", args.report), ("trace", args.trace)) if path is not None
    }
    check_targets(files.values(), reading=[script])
    options = flags.settings(args, soc=None, timing=bool(files), record="steps" if args.report else "none")
    with install(soc=args.soc, options=options, warn=False) as session, output.quiet_for_json(args.json):
        script_status, failure = _run(session, script, arguments)
    findings = _folded(session.findings)
    status = script_status or output.exit_status(findings, args.strict)
    written = _save(session, files, script)
    if args.json:
        launches = [run.to_dict() for run in session.runs]
        complete = all(run.complete for run in session.runs)
        summary = {"ok": not status, "complete": complete, "failure": failure, "written": written}
        output.print_json(summary | {"findings": findings, "launches": launches})
    else:
        _show(session, findings, written, status, failure)
    return status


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


def _folded(findings: list[Finding]) -> list[Finding]:
    """As within a launch, repeats from one line are one finding."""
    folded: dict[Any, Finding] = {}
    for finding in findings:
        key = (finding.kind, finding.severity, finding.file, finding.line or finding.message)
        first = folded.get(key)
        folded[key] = replace(first, count=first.count + finding.count) if first else finding
    return list(folded.values())


def _save(session: Session, files: dict[str, str], title: str) -> dict[str, str]:
    if not files:
        return {}
    if not session.runs:
        print(f"npusim: no kernel was launched, so there is no {' or '.join(files)}", file=sys.stderr)
        return {}
    if "report" in files:
        save_report(session.runs, files["report"], title=title)
    if "trace" in files:
        save_trace(session.runs, files["trace"])
    return files


def _show(
    session: Session, findings: list[Finding], written: dict[str, str], status: int, failure: str | None
) -> None:
    for finding in findings:
        print(f"\n{finding}")
    launches = Counter((run.name, run.tiling and run.tiling.block_dim, run.soc.name) for run in session.runs)
    lines = [
        f"{name}[{cores}] on {soc}" + (f", {times} times" if times > 1 else "")
        for (name, cores, soc), times in list(launches.items())[:_MOST_KERNELS]
    ]
    if len(launches) > _MOST_KERNELS:
        lines.append(f"and {len(launches) - _MOST_KERNELS} more")
    lines += [f"{kind} -> {path}" for kind, path in written.items()]
    counts = Counter(finding.severity for finding in findings)
    found = ", ".join(counted(n, severity) for severity, n in counts.items()) or "no findings"
    reasons = [failure, found if session.runs or findings else "no kernel was launched"]
    print("", *lines, f"{'FAILED' if status else 'PASSED'}  {'; '.join(filter(None, reasons))}", sep="\n")
