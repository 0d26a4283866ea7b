"""`npusim cases`: run or list the cases of an ATK, TTK or msOpST file."""

import argparse
import os
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator

from rich.text import Text

from npusim.cli import flags, output
from npusim.cli.main import BAD_INPUT, FAILED, INTERRUPTED, PASSED
from npusim.errors import InputError
from npusim.formats.atomic import check_targets
from npusim.formats.cases import CaseFile
from npusim.report.words import counted
from npusim.studies.cases.results import CaseResult, CaseResults, case_to_dict, described
from npusim.studies.cases.runner import MAX_ELEMENTS, list_cases, run_cases


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="ATK JSON, TTK CSV or msOpST JSON")
    parser.add_argument(
        "--op",
        help="a built-in, a C++ directory, or path/to/file.py[:name] (default: the one that FILE names)",
    )
    parser.add_argument(
        "--case", action="append", default=[], metavar="NAME", help="only this case; * and ? are wildcards"
    )
    parser.add_argument("--list", action="store_true", help="show the cases, and run nothing")
    parser.add_argument(
        "--max-elements",
        type=flags.count,
        default=MAX_ELEMENTS,
        metavar="N",
        help="skip a case with a larger tensor (default: 2^25)",
    )
    parser.add_argument("--junit", metavar="FILE", help="write the results as JUnit XML")
    parser.add_argument(
        "--save-inputs", metavar="FOLDER", help="keep the inputs of failed cases as .npy, for `npusim run`"
    )
    flags.add(parser, "--soc", "--seed", "--jobs", "--scheduler", "--json", "--strict", "--set")
    flags.add(parser, "--budget", *flags.OPTION_FLAGS)


def main(args: argparse.Namespace) -> int:
    if args.list:
        return _list(list_cases(args.file, args.case), args.json)
    check_targets([args.junit], reading=[args.file])
    with output.quiet_for_json(args.json), output.progress("cases") as progress:
        results = run_cases(
            args.file,
            args.op,
            only=args.case,
            seed=args.seed,
            max_elements=args.max_elements,
            strict=args.strict,
            save_inputs=args.save_inputs,
            jobs=args.jobs,
            scheduler=args.scheduler,
            progress=progress,
            options=flags.settings(args),
        )
    try:
        if args.json:
            output.print_json(results.to_dict())
        else:
            output.show(_report(results))
    finally:  # neither the screen nor the file is lost for a fault of the other
        if args.junit is not None:
            results.write_junit(args.junit)
    if results.lost:
        raise InputError(results.lost)
    if results.interrupted:
        return INTERRUPTED
    if not results.passed and not results.failed:
        print("npusim: error: every case was skipped, so nothing was tested", file=sys.stderr)
        return BAD_INPUT
    return PASSED if results.ok else FAILED


def _title(file: CaseFile) -> str:
    operators = ", ".join(dict.fromkeys(case.op for case in file.cases if case.op))
    what = f"{counted(len(file.cases), 'case')}{operators and ' of '}{operators}"
    return f"{os.path.basename(file.path)}: {what} ({file.format})"


def _list(file: CaseFile, as_json: bool) -> int:
    if as_json:
        cases = [case_to_dict(case) | {"skip": case.skip or None} for case in file.cases]
        output.print_json({"file": file.path, "format": file.format, "cases": cases})
        return PASSED
    width = min(32, max(len(case.name) for case in file.cases))
    print(_title(file))
    for case in file.cases:
        print(f"  {case.name:{width}}  {described(case)}{case.skip and f' (skipped: {case.skip})'}")
    return PASSED


def _report(results: CaseResults) -> Iterator[Text | str]:
    stand_in = results.stand_in and f" with {results.stand_in}"
    yield Text(f"{_title(results.file)}{stand_in} on {results.soc}, seed {results.seed}", "bold")
    yield from _failures(results.having("failed"))
    passed = results.having("passed")
    yield from _grouped("Skipped", [(result.reason, result) for result in results.having("skipped")])
    yield from _grouped("Passed, but", [(remark, result) for result in passed for remark in _remarks(result)])
    yield from _worst_errors(passed)
    counts = f"{results.passed:,} passed, {results.failed:,} failed, {results.skipped:,} skipped"
    style = "green" if results.ok else "red" if results.failed else "yellow"
    yield ""
    yield Text(f"Interrupted: {counts}" if results.interrupted else counts, f"bold {style}")


def _failures(failures: list[CaseResult]) -> Iterator[Text | str]:
    """Each failure with its command. A fault in the code is explained at its first case only."""
    explained = set()
    for result in failures:
        fault = tuple((f.kind, f.file, f.line) for f in result.findings) or result.detail
        mismatch = any(f.kind == "mismatch" for f in result.findings)  # its detail is the case's own
        text = result.reason if fault in explained and not mismatch else result.detail
        explained.add(fault)
        yield ""
        yield Text.assemble(("FAILED", "bold red"), f" {result.case.name}: {described(result.case)}")
        yield textwrap.indent(text, "  ")
        yield from (Text(f"  {line}", "cyan") for line in result.next_steps)


def _remarks(result: CaseResult) -> list[str]:
    warnings = (
        f"warning[{f.kind}] at {f.place.split(',')[0]}" for f in result.findings if f.severity == "warning"
    )
    return [remark for remark in dict.fromkeys([result.reason, *warnings]) if remark]


def _grouped(heading: str, reasons: list[tuple[str, CaseResult]]) -> Iterator[Text | str]:
    names = defaultdict(list)
    for reason, result in reasons:
        names[reason].append(result.case.name)
    if names:
        yield ""
        yield Text(heading, "bold yellow")
    for reason, cases in sorted(names.items(), key=lambda item: -len(item[1])):
        yield f"  {len(cases):4}  {reason}"
        yield Text(" " * 8 + textwrap.shorten(", ".join(cases), 72, placeholder=" ..."), "dim")


def _worst_errors(passed: list[CaseResult]) -> Iterator[Text | str]:
    found = defaultdict(list)
    for result in passed:
        dtypes = "+".join(dict.fromkeys(tensor.dtype for tensor in result.case.tensors))
        for name, accuracy in result.accuracy.items():
            found[f"{dtypes} -> {name}"].append(accuracy)
    if found:
        yield ""
        yield Text("Largest errors of the cases that passed, by input dtype and output", "bold")
    width = max(map(len, found), default=0)
    for label, group in sorted(found.items()):
        mere, mare = max(item.mere for item in group), max(item.mare for item in group)
        yield f"  {len(group):4}  {label:{width}}  MERE {mere:.2e}  MARE {mare:.2e}"
