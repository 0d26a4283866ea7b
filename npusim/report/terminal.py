"""A run, drawn on a terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.text import Text

from npusim.findings.log import Finding
from npusim.host.run import Run
from npusim.recording.data import Recording
from npusim.report import words
from npusim.timing.timeline import Timeline

_MARGIN = 11
_BAR = 24
_MOST_ROWS = 6
_MOST_BUFFERS = 24
_MOST_STEPS = 12
_SEVERITIES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Lines = Iterator[Text]


def print_run(
    run: Run, *, strict: bool = False, files: Sequence[str] = (), console: Console | None = None
) -> None:
    """The tiling, split, UB, time, accuracy, findings and verdict. `files` says what was written."""
    console = console or Console()
    print_lines(_Page(console).run(run, strict, files), console)


def print_lines(lines: Iterable[Text | str], console: Console | None = None) -> None:
    """A user's text stays text: neither markup nor a control character acts on the terminal."""
    console = console or Console()
    for line in (Text(line) if isinstance(line, str) else line for line in lines):
        plain = (
            _CONTROL.sub("?", line.plain)
            .encode(console.encoding, "backslashreplace")
            .decode(console.encoding)
        )
        console.print(Text(plain, line.style, spans=line.spans), soft_wrap=True)


class _Page:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.width = max(40, min(console.width, 110) if console.is_terminal else 110) - _MARGIN
        self.full, self.empty = ("#", ".") if console.options.ascii_only else ("█", "·")

    def run(self, run: Run, strict: bool, files: Sequence[str]) -> Lines:
        yield Text.assemble(
            (run.name, "bold"), f" on {run.soc.name}", (", dry run" if run.dry else "", "yellow")
        )
        yield from self.section("Tensors", self.tensors(run))
        if run.sequence:
            yield from self.chain(run)
        else:
            yield from self.launch(run)
        yield from self.section("Accuracy", self.accuracy(run))
        yield from self.section(
            "Expected", (Text(f"{name}  {found}") for name, found in run.expected.items())
        )
        yield from self.section("Files", map(Text, files))
        for finding in run.findings:
            yield Text()
            yield from _finding(finding)
        passed, reason = words.verdict(run, strict)
        yield Text()
        yield Text.assemble(("PASSED", "bold green") if passed else ("FAILED", "bold red"), f"  {reason}")

    def section(self, title: str, lines: Iterable[Text]) -> Lines:
        for index, line in enumerate(lines):
            if not index:
                yield Text()
            yield Text.assemble((f"{'' if index else title:{_MARGIN}}", "bold"), line)

    def wrapped(self, text: str, style: str = "") -> Lines:
        for line in Text(text, style).wrap(self.console, self.width):
            line.rstrip()
            yield line

    def bar(self, share: float, style: str) -> Text:
        filled = min(_BAR, max(round(share * _BAR), share > 0))
        return Text.assemble((self.full * filled, style), (self.empty * (_BAR - filled), "dim"))

    def tensors(self, run: Run) -> Lines:
        rows = words.tensors(run)
        names, kinds = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
        for name, kind, origin in rows:
            yield Text.assemble(
                (f"{name:{names}}", "cyan"), "  ", f"{kind:{kinds}}  " if origin else kind, (origin, "dim")
            )
        if run.attrs:
            yield from self.wrapped("  ".join(words.settings(run.attrs)))

    def chain(self, run: Run) -> Lines:
        for number, step in enumerate(run.sequence, 1):
            yield Text()
            title = Text(f"Step {number} of {len(run.sequence)}: ", "bold blue")
            if not any(step is launch for launch in run.steps):
                yield Text.assemble(title, str(step), ("  (a move: no kernel is simulated)", "dim"))
                continue
            inputs, outputs = (
                ", ".join(map(words.tensor_text, t.values())) for t in (step.inputs, step.outputs)
            )
            yield Text.assemble(title, (step.name, "bold"), f"  {inputs}{outputs and ' -> '}{outputs}")
            if len(run.steps) <= _MOST_STEPS or not step.ok:
                yield from self.launch(step, brief=True)
            else:
                yield from self.section("Tiling", self.tiling(step))
        if run.time_us is not None and run.steps:
            caveat = next((step.timeline.caveat for step in run.steps if step.timeline), "")
            kernels = words.counted(len(run.steps), "kernel")
            total = Text(f"about {words.rounded(run.time_us)} us in {kernels}; moves are not counted")
            yield from self.section("Total", [total, *self.wrapped(caveat, "dim")])

    def launch(self, run: Run, brief: bool = False) -> Lines:
        yield from self.section("Tiling", self.tiling(run))
        if run.recording:
            yield from self.section("Split", self.split(run.recording))
            yield from self.section("UB", self.ub(run.recording, run.soc.ub_capacity))
        if run.timeline and run.timeline.complete:
            yield from self.section("Time", self.time(run.timeline, brief))

    def tiling(self, run: Run) -> Lines:
        if run.tiling:
            yield Text(words.launch_text(run))
            for values in (run.tiling.fields, run.tiling.template):
                if values:
                    yield from self.wrapped("  ".join(words.settings(values)))

    def split(self, recording: Recording) -> Lines:
        entries = words.like_splits(recording.splits)
        for title, split in entries[:_MOST_ROWS]:
            yield Text(title, "cyan")
            groups = words.core_groups(split)
            shown = groups if len(groups) <= _MOST_ROWS else [*groups[: _MOST_ROWS - 2], groups[-1]]
            width = max(len(cores) for cores, _, _ in shown) if shown else 0
            for cores, text, _ in shown:
                line = Text(f"  {cores:{width}}  {text}")
                line.highlight_words(["(tail)"], "yellow")
                yield line
            if len(shown) < len(groups):
                yield Text(f"  and {len(groups) - len(shown)} more kinds of core", "dim")
        if len(entries) > _MOST_ROWS:
            yield Text(f"and {words.counted(len(entries) - _MOST_ROWS, 'more tensor')}", "dim")
        if recording.cores_cut:
            yield Text("the later cores were not recorded", "dim")

    def ub(self, recording: Recording, capacity: int) -> Lines:
        if not (regions := recording.regions):
            return
        yield Text(f"{words.ub_text(regions, capacity)}, on core {recording.ub_core}")
        groups = words.buffer_groups(regions)
        shown = [group for group in groups if group[0].size][:_MOST_BUFFERS]
        rows = [(group[0].name, words.kind_text(group[0]), words.size_text(group)) for group in shown]
        names, kinds, sizes = (max((len(row[column]) for row in rows), default=0) for column in range(3))
        for group, (name, kind, size) in zip(shown, rows, strict=True):
            bar = self.bar(len(group) * group[0].size / capacity, "blue")
            yield Text.assemble(
                "  ", (f"{name:{names}}", "cyan"), (f"  {kind:{kinds}}", "dim"), f"  {size:>{sizes}}  ", bar
            )
        if empty := [group[0].name for group in groups if not group[0].size]:
            yield Text(f"  0 B: {', '.join(empty)}", "dim")
        if hidden := len(groups) - len(shown) - len(empty):
            yield Text(f"  and {hidden} more", "dim")

    def time(self, timeline: Timeline, brief: bool) -> Lines:
        yield Text(
            f"about {words.rounded(timeline.time_us)} us (an estimate), bound by {timeline.bottleneck}"
        )
        for pipe, share in timeline.busy.items():
            bar = self.bar(share, "magenta" if pipe == timeline.bottleneck else "blue")
            yield Text.assemble(f"  {pipe:4}  ", bar, f"  {share:4.0%} busy")
        yield from self.wrapped(timeline.explanation)
        if not brief:
            yield from self.wrapped(timeline.caveat, "dim")

    def accuracy(self, run: Run) -> Lines:
        for name, found in run.accuracy.items():
            figures = f"  {'  '.join(words.error_figures(found))}  "
            yield Text.assemble(
                (name, "cyan"), figures, ("ok", "green") if found.ok else ("fails", "bold red")
            )
            for note in words.accuracy_notes(found):
                yield Text(f"  {note}", "dim")


def _finding(finding: Finding) -> Lines:
    headline, *details = str(finding).split("\n")
    first = Text(headline)
    first.stylize(_SEVERITIES.get(finding.severity, ""), 0, headline.index("]") + 1)
    yield first
    for index, detail in enumerate(details):
        line = Text(detail)
        if not index and finding.place:
            line.stylize("bold", 0, len(finding.place) + 2)
        yield line
