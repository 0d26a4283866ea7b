"""A study as lines of text."""

import os
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.text import Text

from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import as_dtype, is_float
from npusim.numerics.measures import Accuracy
from npusim.report.table import aligned
from npusim.report.words import counted
from npusim.studies.precision.results import (
    FAIL,
    FAULT,
    OVERFLOW,
    PASS,
    Blame,
    Error,
    Figures,
    Measurements,
    Result,
    shown,
    verdict_of,
)

_FIGURES = ("MERE", "MARE", "max ULP", "rounded", "bias", "NaN/inf")
_STYLES = {PASS: "green", FAIL: "bold red", FAULT: "bold red"}
_MARKS = {"assumed": "~", "fitted": "*", "guessed": "?"}
_FEW = 100
_WIDTH = 110


def lines(study: Measurements) -> Iterator[Text]:
    yield from _heading(study)
    yield from _table(study)
    yield from _notes(study)
    yield from _findings(study)
    yield from _blames(study)


def described_inputs(study: Measurements) -> str:
    names = defaultdict(list)
    for name, text in study.inputs.items():
        shape = study.shapes and study.shapes[name]
        shapes = (
            ""
            if shape is None
            else " ".join(str(list(s)) for s in (shape if isinstance(shape, list) else [shape]))
        )
        names[f"{shapes} {text}".strip()].append(name)
    random = any(not text.startswith(("as given", "every")) for text in study.inputs.values())
    parts = [f"{', '.join(group)}: {text}" for text, group in names.items()]
    return "; ".join(parts + [f"seed {study.seed}"] * random)


def _heading(study: Measurements) -> Iterator[Text]:
    first = study.variants[0]
    common = [getattr(first, key) for key in ("soc", "dtype") if not study.differs(key)]
    common += [f"{name}={shown(value)}" for name, value in study.fixed.items()]
    yield Text(", ".join([study.name, *common]), "bold")
    yield Text(described_inputs(study))
    yield Text()


def _table(study: Measurements) -> Iterator[Text]:
    keys = [key for key in ("op", "soc", "dtype") if study.differs(key)]
    named = any(len(variant.outputs) > 1 for variant in study.variants)
    head = [*keys, *study.varied, *["output"] * named]
    rows: list[list[Any]] = [[*head, "verdict", *_FIGURES, "rests on", "worst input"]]
    for variant in study.variants:
        start = [
            *(getattr(variant, key) for key in keys),
            *(shown(variant.attrs.get(a, "-")) for a in study.varied),
        ]
        basis = " ".join(
            dict.fromkeys(_MARKS[caveat.basis] + caveat.instruction for caveat in variant.rests_on)
        )
        if not variant.outputs or variant.verdict == OVERFLOW:
            rows.append([*start, *[""] * named, _verdict(variant.verdict), variant.reason])
            continue
        for name, figures in variant.outputs.items():
            verdict = _verdict(verdict_of(variant, figures)[0])
            cells = [verdict, *_numbers(figures.accuracy), basis or "-", _worst(variant, name, figures)]
            rows.append([*start, *[name] * named, *cells])
            if figures.without_mismatches:
                rest = _numbers(figures.without_mismatches)[:-1]
                rows.append([*[""] * (len(head) + 1), *rest, "without those NaNs and infinities"])
    yield from aligned(rows, right=range(len(head) + 1, len(head) + 1 + len(_FIGURES)))


def _verdict(verdict: str) -> Text:
    return Text(verdict.upper() if verdict in (FAIL, FAULT) else verdict, _STYLES.get(verdict, "yellow"))


def _numbers(accuracy: Accuracy) -> list[str]:
    share = 100 * accuracy.correctly_rounded
    mismatches = accuracy.nan_mismatches, accuracy.inf_mismatches
    return [
        f"{accuracy.mere:.2e}",
        f"{accuracy.mare:.2e}",
        "-" if any(mismatches) else str(accuracy.max_ulp),
        "100%" if share == 100 else f"{min(share, 99.99):.2f}%",
        f"{accuracy.bias_ulp:+.3f}" if abs(accuracy.bias_ulp) < 100 else f"{accuracy.bias_ulp:+.3g}",
        "{}/{}".format(*mismatches),
    ]


def _worst(variant: Result, name: str, figures: Figures) -> str:
    if not figures.accuracy.mare:
        return "-"
    if not figures.worst_input:
        return f"at {name}{list(figures.worst_index)}"
    dtype = as_dtype(variant.dtype) if "," not in variant.dtype else np.dtype(np.float32)
    return " ".join(f"{key}={_shortest(value, dtype)}" for key, value in figures.worst_input.items())


def _shortest(value: Any, dtype: np.dtype) -> str:
    """The fewest digits that give `value` again in `dtype`."""
    if isinstance(value, float) and is_float(dtype):
        for digits in range(3, 10):
            if float(round_to(float(text := f"{value:.{digits}g}"), dtype)) == value:
                return text
    return str(value)


def _paragraph(text: str, style: str = "") -> Iterator[Text]:
    return (Text(line, style) for line in textwrap.wrap(text, _WIDTH, subsequent_indent="  "))


def _notes(study: Measurements) -> Iterator[Text]:
    measured = [found for v in study.variants if v.verdict != OVERFLOW for found in v.outputs.values()]
    notes = []
    standards: dict[str, dict[str, None]] = defaultdict(dict)
    caveats: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for figures in measured:
        standards[figures.accuracy.standard][figures.dtype] = None
    for variant in study.variants:
        for caveat in variant.rests_on:
            caveats[caveat.basis, caveat.why][_MARKS[caveat.basis] + caveat.instruction] = None
    if measured:
        notes.append(
            "rounded: the share that is correctly rounded. bias: the mean signed error in ULPs. NaN/inf: misplaced."
        )
        if (least := min(figures.accuracy.count for figures in measured)) < _FEW:
            notes.append(
                f"An output has only {counted(least, 'element')}, so its figures vary with the data."
            )
    notes += [f"{', '.join(dtypes)} passes with {standard}." for standard, dtypes in standards.items()]
    if most := max((figures.accuracy.left_out for figures in measured), default=0):
        notes.append(
            f"A verdict leaves out results beyond the normal range within 1 ULP (up to {most:,} here)."
        )
    if most := max((figures.accuracy.non_finite for figures in measured), default=0):
        notes.append(f"A result that is rightly infinite or NaN counts as exact (up to {most:,} here).")
    notes += [f"{' '.join(names)}: {basis} bits; {why}." for (basis, why), names in caveats.items()]
    if caveats:
        notes.append("A device may differ in the last bit of these, so trust no difference that small.")
    if notes or study.notes:
        yield Text()
    for note in (*notes, *study.notes):
        yield from _paragraph(note, "dim")


def _findings(study: Measurements) -> Iterator[Text]:
    """Each fault and warning once, at the first variant that has it."""
    seen = set()
    for variant in study.variants:
        for finding in variant.findings:
            key = (finding.kind, finding.file, finding.line)
            wanted = finding.severity == "warning" or (
                finding.severity == "error" and variant.verdict == FAULT
            )
            if wanted and key not in seen:
                seen.add(key)
                yield from (Text(), Text(study.label(variant), "bold"), Text(str(finding)))


def _blames(study: Measurements) -> Iterator[Text]:
    blamed = False
    for variant in study.variants:
        if variant.no_blame:
            yield from (Text(), Text(f"No blame for {study.label(variant)}: {variant.no_blame}", "yellow"))
        for name, figures in variant.outputs.items():
            if figures.blame:
                blamed = True
                yield from (Text(), Text(f"Blame for {name}, {study.label(variant)}", "bold"))
                yield from _blame(figures.blame)
    if blamed:
        yield Text()
        yield from _paragraph(
            "A line's figures are the output's error when that line alone rounds. Blame covers vector "
            "instructions and library functions; arithmetic on Python scalars is outside it.",
            "dim",
        )


def _blame(blame: Blame) -> Iterator[Text]:
    errors = [culprit.error for culprit in blame.lines] + [blame.rest]
    whole, broken = sum(error.weight for error in errors), any(e.mismatches for e in (*errors, blame.total))

    def numbers(error: Error, share: bool = True) -> list[str]:
        part = f"{error.weight / whole:.1%}" if whole and share else ""
        largest = f"{error.mare:.2e}" if error.max_off is None else f"{error.max_off:.3g}"
        return [part, f"{error.weight:.2e}", largest, *[str(error.mismatches)] * broken]

    figures = ("MERE", "MARE") if blame.total.mean_off is None else ("mean off", "max off")
    rows = [["share", *figures, *["NaN/inf"] * broken, "line", "source"]]
    for culprit in blame.lines:
        place = f"{_short(culprit.file)}:{culprit.line}" if culprit.file else "-"
        place += f" in {culprit.step}" if culprit.step not in place else ""
        rows.append([*numbers(culprit.error), place, culprit.source])
        for caller in culprit.called_from:
            rows.append([*[""] * (3 + broken), f"  from {_short(caller.file)}:{caller.line}", caller.source])
    outside = "Python scalars, constants" if blame.used_scalars else "constants"
    rows.append([*numbers(blame.rest), "no line", f"({outside} and the formula itself)"])
    rows.append([*numbers(blame.total, share=False), "all", "(the real run)"])
    yield from aligned(rows, right=range(3 + broken), indent="  ")
    if blame.host_made:
        yield Text(
            '  The steps make or copy an array with NumPy. Earlier roundings count as "no line": use ctx.reshape.',
            "yellow",
        )
    if blame.relies_on_rounding:
        yield Text(
            "  This kernel does worse without its roundings, so it relies on them: distrust the ranking.",
            "yellow",
        )


def _short(file: str) -> str:
    """A file's name, with its folder if that is a package: every built-in has a kernel.py."""
    folder, name = os.path.split(file)
    in_package = os.path.isfile(os.path.join(folder, "__init__.py"))
    return f"{os.path.basename(folder)}/{name}" if in_package else name
