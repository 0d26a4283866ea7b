"""What a comparison of two operators found, as data and as text."""

import linecache
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from npusim.host.spec import each
from npusim.report.table import aligned
from npusim.studies.check.coverage import Coverage
from npusim.studies.check.result import Failure, counted, described, inputs_to_dict
from npusim.studies.diff.comparison import Difference, Element, Figures, SideBySide

Lines = Iterator[tuple[str, str]]

_WIDEST_CELL = 40


@dataclass(repr=False)
class DiffResult:
    #: Of the two operators.
    names: tuple[str, str]
    #: The cases in which both ran with data, and their bits were compared.
    cases: int = 0
    #: The cases with both sides' figures: each with a given shape; else the smallest that differs, or a usual one.
    comparisons: list[SideBySide] = field(default_factory=list)
    #: The errors of either operator that the search met. Where there is one, no bits can be compared.
    faults: list[Failure] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    #: Of a search: one entry for each chip and dtype.
    coverage: list[Coverage] = field(default_factory=list)
    interrupted: bool = False

    @property
    def differences(self) -> list[Difference]:
        return [difference for comparison in self.comparisons for difference in comparison.differences]

    @property
    def same_bits(self) -> bool:
        """True when bits were compared, and none differed."""
        return self.cases > 0 and not self.differences

    @property
    def ok(self) -> bool:
        """True when the bits are the same, neither operator has shown an error, and the work came to its end."""
        return self.same_bits and not self._errors and not self.interrupted

    @property
    def _errors(self) -> int:
        return len(self.faults) or sum(len(item.a.errors + item.b.errors) for item in self.comparisons)

    def to_dict(self) -> dict[str, Any]:
        comparisons = [item.to_dict() | {"inputs": inputs_to_dict(item.inputs)} for item in self.comparisons]
        differences = [
            {key: case[key] for key in ("soc", "dtype", "inputs", "attrs", "command")}
            | {
                "shape": next(
                    (list(spec.shape) for value in item.inputs.values() for spec in each(value)), []
                )
            }
            | asdict(difference)
            for item, case in zip(self.comparisons, comparisons, strict=True)
            for difference in item.differences
        ]
        return vars(self) | {
            "ok": self.ok,
            "same_bits": self.same_bits,
            "differences": differences,
            "comparisons": comparisons,
            "faults": [fault.to_dict() for fault in self.faults],
            "coverage": [asdict(item) for item in self.coverage],
        }

    @property
    def summary(self) -> str:
        verdict = (
            "same bits" if self.same_bits else "DIFFERENT bits" if self.cases else "nothing was compared"
        )
        text = f"{self.names[0]} against {self.names[1]}: {verdict}"
        if self.cases:
            text += f"{' in' if self.same_bits else '; compared'} {counted(self.cases, 'case')}"
        return (
            text
            + f"; {counted(self._errors, 'error')}" * bool(self._errors)
            + "; interrupted" * self.interrupted
        )

    def lines(self) -> Lines:
        """The report, each line with its style on a terminal."""
        shown = sorted(self.comparisons, key=lambda item: item.compared and not item.differences)
        for number, item in enumerate(shown):
            case = described(item.inputs, item.attrs, item.dtype, item.soc)
            if number:
                verdict = "; ".join(one.message for one in item.differences) or "same bits"
                yield f"{case}: {verdict if item.compared else 'an error, so no bits were compared'}", ""
            else:
                yield from _in_full(
                    item, f"smallest shape found: {case}" if self.coverage and item.differences else case
                )
        for fault in self.faults:
            yield from fault.lines()
            yield "", ""
        if rows := [item for item in self.coverage if item.with_data and not self.differences]:
            largest = max(item.largest_with_data for item in rows)
            dtypes, socs = (
                ", ".join(dict.fromkeys(getattr(c, key) for c in rows)) for key in ("dtype", "soc")
            )
            tiles = counted(max(item.tiles_with_data for item in rows), "tile")
            yield f"searched: {dtypes} on {socs}; up to {largest:,} elements and {tiles} a core", "dim"
        yield from ((remark, "dim") for remark in self.remarks)
        yield self.summary, "bold green" if self.ok else "bold red"

    def __str__(self) -> str:
        return "\n".join(text for text, _ in self.lines())

    def __repr__(self) -> str:
        return f"<DiffResult {self.summary}>"


def _in_full(item: SideBySide, title: str) -> Lines:
    yield title, "bold"
    yield from _table(item.a, item.b)
    for label, side in (("A", item.a), ("B", item.b)):
        for error in side.errors:
            yield "", ""
            yield f"in {label}: {error}", "red"
    for difference in item.differences:
        yield "", ""
        yield difference.message, "bold red"
        if difference.a and difference.b:
            yield f"  the first is {difference.output}{list(difference.position or ())}", ""
            yield from _element("A", difference.a)
            yield from _element("B", difference.b)
    if item.differences or not item.compared:
        yield f"  {item.command}", "cyan"
    yield "", ""


def _element(label: str, element: Element) -> Lines:
    tile = "" if element.tile is None else f", tile {element.tile}"
    store = "no single store leads to it" if element.core is None else f"stored by core {element.core}{tile}"
    yield f"  {label}: {element.value:.9g} ({element.bits}), {store}", ""
    if element.file and element.line:
        source = linecache.getline(element.file, element.line).strip()
        yield f"     {os.path.basename(element.file)}:{element.line}:  {source}", ""


def _table(a: Figures, b: Figures) -> Lines:
    ours, theirs = _cells(a), _cells(b)
    order = [*dict.fromkeys([*a.tiling, *b.tiling]), *ours, *theirs]
    rows = [(name, ours.get(name, "-"), theirs.get(name, "-")) for name in dict.fromkeys(["chip", *order])]
    marked = [("*" if x != y else " ", name, x, y) for name, x, y in rows]
    for line in aligned([("", "", f"A: {a.operator}", f"B: {b.operator}"), *marked]):
        yield line.plain, "dim" if line.style else "yellow" if line.plain.startswith("*") else ""


def _cells(side: Figures) -> dict[str, str]:
    cells = {"chip": side.soc} | {name: _text(value) for name, value in side.tiling.items()}
    cells["UB used"] = f"{side.ub_used:,} B"
    for name, found in side.accuracy.items():
        cells[f"error of {name}"] = (
            f"MERE {found.mere:.3g}, MARE {found.mare:.3g}, {found.max_ulp:,} ULP"
            + " (fails)" * (not found.ok)
        )
    if side.time_us is not None:
        cells["estimated time"] = f"{side.time_us:,.2f} us"
    return cells


def _text(value: Any) -> str:
    text = str(
        getattr(value, "__name__", None)
        or getattr(value, "name", None)
        or (int(value) if hasattr(value, "__index__") and not hasattr(value, "__len__") else value)
    )
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}..."
