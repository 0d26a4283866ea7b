"""How a command ends after running a program that made any number of launches."""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from typing import Any

from npusim.cli import output
from npusim.findings.log import Finding
from npusim.host.run import Run
from npusim.report.files import save_report, save_trace
from npusim.report.words import counted

_MOST_KERNELS = 12


def files_of(args: argparse.Namespace) -> dict[str, str]:
    return {kind: path for kind, path in (("report", args.report), ("trace", args.trace)) if path is not None}


def conclude(
    args: argparse.Namespace,
    title: str,
    runs: list[Run],
    found: list[Finding],
    own_status: int,
    failure: str | None,
) -> int:
    """Write the files, print the verdict, and return the exit status. `failure` explains `own_status`."""
    findings = _folded(found)
    status = own_status or output.exit_status(findings, args.strict)
    reason = _reason(runs, findings, failure)
    written = _save(args, runs, title, findings, reason if status else None)
    if args.json:
        summary = {
            "ok": not status,
            "complete": all(run.complete for run in runs),
            "failure": failure,
            "written": written,
        }
        output.print_json(summary | {"findings": findings, "launches": [run.to_dict() for run in runs]})
    else:
        _show(runs, findings, written, status, reason)
    return status


def _folded(findings: list[Finding]) -> list[Finding]:
    """As within a launch, repeats from one line are one finding."""
    folded: dict[Any, Finding] = {}
    for finding in findings:
        key = (finding.kind, finding.severity, finding.file, finding.line or finding.message)
        first = folded.get(key)
        folded[key] = replace(first, count=first.count + finding.count) if first else finding
    return list(folded.values())


def _reason(runs: list[Run], findings: list[Finding], failure: str | None) -> str:
    """What the verdict rests on."""
    counts = Counter(finding.severity for finding in findings)
    found = ", ".join(counted(n, severity) for severity, n in counts.items()) or "no findings"
    return "; ".join(filter(None, [failure, found if runs or findings else "no kernel was launched"]))


def _save(
    args: argparse.Namespace, runs: list[Run], title: str, findings: list[Finding], failure: str | None
) -> dict[str, str]:
    if not (files := files_of(args)):
        return {}
    if not runs:
        print(f"npusim: no kernel was launched, so there is no {' or '.join(files)}", file=sys.stderr)
        return {}
    if "report" in files:
        save_report(runs, files["report"], title, strict=args.strict, failure=failure, findings=findings)
    if "trace" in files:
        save_trace(runs, files["trace"])
    return files


def _show(
    runs: list[Run], findings: list[Finding], written: dict[str, str], status: int, reason: str
) -> None:
    for finding in findings:
        print(f"\n{finding}")
    launches = Counter((run.name, run.tiling and run.tiling.block_dim, run.soc.name) for run in runs)
    lines = [
        f"{name}{'' if cores is None else f'[{cores}]'} on {soc}" + (f", {times} times" if times > 1 else "")
        for (name, cores, soc), times in list(launches.items())[:_MOST_KERNELS]
    ]
    if len(launches) > _MOST_KERNELS:
        lines.append(f"and {len(launches) - _MOST_KERNELS} more")
    lines += [f"{kind} -> {path}" for kind, path in written.items()]
    print("", *lines, f"{'FAILED' if status else 'PASSED'}  {reason}", sep="\n")
