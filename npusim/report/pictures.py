"""The split over cores, the map of UB and the timeline, as SVG."""

import math
import os
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from npusim.errors import InputError
from npusim.host.run import Run
from npusim.recording.data import Recording, Region, Share, Split
from npusim.report import words
from npusim.report.svg import Canvas, room_for, shortened
from npusim.timing import Timeline

PIPE_WORK = {"S": "scalar", "MTE2": "copies GM → UB", "V": "vector", "MTE3": "copies UB → GM"}

_MOST_SPLITS = 6
_MOST_PIECES = 600
_MOST_CORE_ROWS = 4
_MOST_TILES = 160
_MOST_BUFFER_ROWS = 40
_MOST_SPANS = 1500
_ZOOMS = (1, 2, 4, 8, 16, 32)
#: On each side, in percent of the width: how much less room a label in small type needs.
_SMALL_TYPE_GAIN = 0.3


class _Piece(NamedTuple):
    """A stretch of a tensor, in bytes."""

    low: int
    high: int
    tail: bool
    #: Only part of it is touched.
    sparse: bool
    exact: bool = True


#: Some cores, and what they touch.
_Part = tuple[list[int], list[_Piece]]


def picture(run: Run, kind: str) -> str:
    """A stand-alone SVG document of a launch's "split", "ub" or "timeline"."""
    if kind not in ("split", "ub", "timeline"):
        raise InputError(f"a picture is of the 'split', 'ub' or 'timeline', not {kind!r}")
    if kind == "timeline":
        if run.timeline is None:
            raise InputError(f"this run of {run.name} has no timeline; run it with timing=True")
        return draw_timeline(run.timeline).document()
    if run.recording is None:
        hint = "take one of its `steps`" if run.steps else "no kernel ran, or `record` was 'none'"
        raise InputError(f"this run of {run.name} has no recording to draw; {hint}")
    return (
        draw_split(run.recording) if kind == "split" else draw_ub(run.recording, run.soc.ub_capacity)
    ).document()


def draw_split(recording: Recording) -> Canvas:
    canvas = Canvas("The split of each tensor over cores and tiles")
    entries = words.like_splits(recording.splits)
    clash = []
    for title, split in entries[:_MOST_SPLITS]:
        if _draw_tensor(canvas, title, split):
            clash = [("clash", "stored by several cores")]
        _draw_cores(canvas, split)
        canvas.y += 14
    if len(entries) > _MOST_SPLITS or recording.cores_cut:
        canvas.text(0, canvas.y + 10, "Further tensors or cores are not drawn.", "soft")
        canvas.y += 22
    canvas.legend(
        ("even", "tile"), ("tail", "tail: shorter than the largest tile"), ("track", "not touched"), *clash
    )
    return canvas


def _draw_tensor(canvas: Canvas, title: str, split: Split) -> bool:
    """The whole tensor as one bar, with each core's part of it. True if stores of several cores overlap."""
    top, scale = canvas.y + 22, 100 / max(split.nbytes, 1)
    canvas.text(0, top - 8, shortened(title, 80), "strong")
    size = words.amount(split.nbytes, split)
    cores_text = words.counted(len(split.shares), "core")
    whole = sum(share.nbytes for share in split.shares.values()) >= split.nbytes
    caption = f"{size} over {cores_text}" if whole else f"{size}, in part moved by {cores_text}"
    canvas.text(100, top - 8, caption, "end soft")
    canvas.box(0, 100, top, 26, "track")
    parts = list(_parts(split))
    for turn, (cores, pieces) in enumerate(parts):
        for piece in pieces:
            bounds = f"{words.elements(piece.low, split)} up to {words.elements(piece.high, split)}"
            tip = f"{words.cores_text(cores)}: {bounds}{', with gaps' if piece.sparse else ''}"
            style = ("even", "odd")[turn % 2] + (" faint" if piece.sparse else "")
            canvas.box(piece.low * scale, piece.high * scale, top, 26, style, tip)
    for piece in (piece for _, pieces in parts for piece in pieces if piece.tail):
        canvas.box(piece.low * scale, piece.high * scale, top + 21, 5, "tail")
    overlaps = list(_overlaps(parts)) if split.stores else []
    for low, high in overlaps:
        canvas.box(low * scale, high * scale, top, 5, "clash", "several cores store here")
    stretches = sorted((_first_stretch(pieces), cores[0]) for cores, pieces in parts if len(cores) == 1)
    for turn, ((low, high), core) in enumerate(stretches, 1):
        high = min(high, stretches[turn][0][0]) if turn < len(stretches) else high
        left, right = low * scale - _SMALL_TYPE_GAIN, high * scale + _SMALL_TYPE_GAIN
        canvas.label(left, right, top + 16, f"core {core}", str(core), style="small")
    canvas.y = top + 34
    return bool(overlaps)


def _parts(split: Split) -> Iterator[_Part]:
    """The pieces of each core. Where there would be too many to draw, a core's or several cores' extent."""
    cores = list(split.shares)
    together = -(-len(cores) // _MOST_PIECES) or 1
    most = _MOST_PIECES // max(len(cores), 1)
    for first in range(0, len(cores), together):
        group = cores[first : first + together]
        shares = [split.shares[core] for core in group]
        pieces = list(islice(_pieces(shares[0], split), most + 1))
        if len(pieces) > most or shares[0].cut:
            low, high = min(share.low for share in shares), max(share.high for share in shares)
            pieces = [_Piece(low, high, False, sum(share.nbytes for share in shares) < high - low, False)]
        yield group, pieces


def _overlaps(parts: list[_Part]) -> Iterator[tuple[int, int]]:
    """Stretches that are sure to be touched by more than one core."""
    solid = ((p.low, p.high, cores[0]) for cores, pieces in parts for p in pieces if p.exact and not p.sparse)
    reached, owner = 0, None
    for low, high, core in sorted(solid):
        if low < reached and core != owner:
            yield low, min(high, reached)
        if high > reached:
            reached, owner = high, core


def _pieces(share: Share, split: Split) -> Iterator[_Piece]:
    for tiles in share.tiles:
        tail, sparse = tiles.nbytes < split.full, tiles.nbytes < tiles.reach
        if abs(tiles.step) <= tiles.reach:
            low, high = sorted((tiles.start, tiles.start + (tiles.count - 1) * tiles.step))
            yield _Piece(low, high + tiles.reach, tail, sparse)
        else:
            for start in range(tiles.start, tiles.start + tiles.count * tiles.step, tiles.step):
                yield _Piece(start, start + tiles.reach, tail, sparse)


def _first_stretch(pieces: list[_Piece]) -> tuple[int, int]:
    low, high = min(pieces)[:2]
    for piece in sorted(pieces):
        if piece.low <= high:
            high = max(high, piece.high)
    return low, high


def _draw_cores(canvas: Canvas, split: Split) -> None:
    """One row for each kind of core: its tiles in the order in which it moves them."""
    groups = words.core_groups(split)
    shown = groups if len(groups) <= _MOST_CORE_ROWS else [*groups[: _MOST_CORE_ROWS - 1], groups[-1]]
    left, most = 13.0, max((share.nbytes for share in split.shares.values()), default=1)
    for cores, text, share in shown:
        top, x, scale = canvas.y, left, (100 - left) / max(most, 1)
        canvas.text(0, top + 15, shortened(cores, 17))
        for tiles in share.tiles[:_MOST_TILES]:
            tail, size = tiles.nbytes < split.full, words.elements(tiles.nbytes, split)
            at_once = 1 if share.accesses <= _MOST_TILES else tiles.count
            for number in range(tiles.first, tiles.first + tiles.count, at_once):
                right = x + at_once * tiles.nbytes * scale
                which = f"tile {number}" if at_once == 1 else f"tiles {number} to {number + at_once - 1}"
                start = words.elements(tiles.start + (number - tiles.first) * tiles.step, split)
                style = "tail" if tail else ("even", "odd")[number % 2]
                canvas.box(x, right, top, 22, f"{style} edged", f"{which}: {size} from {start}")
                canvas.label(
                    x, right, top + 15, f"{which}: {size}{' each' * (at_once > 1)}{' (tail)' * tail}", size
                )
                x = right
        if x < left + share.nbytes * scale - 0.01:
            canvas.box(x, left + share.nbytes * scale, top, 22, "even faint", "further tiles, not drawn")
        canvas.text(left, top + 37, shortened(text, 120), "soft")
        canvas.y += 46
    if len(shown) < len(groups):
        canvas.text(left, canvas.y + 10, f"and {len(groups) - len(shown)} more kinds of core", "soft")
        canvas.y += 16


def draw_ub(recording: Recording, capacity: int) -> Canvas:
    canvas = Canvas(f"The buffers in the UB of core {recording.ub_core}")
    groups = words.buffer_groups(recording.regions)
    left = 42.0
    reached = max((region.address + region.size for region in recording.regions), default=0)
    magnified = 0 < reached < capacity / 4
    shown = reached if magnified else capacity
    scale = (100 - left) / max(shown, reached)
    canvas.text(0, 12, words.ub_text(recording.regions, capacity), "strong")
    canvas.text(left, 12, "0", "soft")
    canvas.text(left + shown * scale, 12, f"{'magnified: the first ' * magnified}{shown:,} B", "end soft")
    canvas.y = 22
    for group in groups[:_MOST_BUFFER_ROWS]:
        top = canvas.y
        canvas.text(0, top + 14, shortened(group[0].name, 19), "code")
        canvas.text(16, top + 14, words.kind_text(group[0]), "soft")
        canvas.text(left - 1.5, top + 14, words.size_text(group), "end")
        canvas.box(left, left + shown * scale, top, 20, "track")
        for region in group:
            if region.size:
                _draw_region(canvas, region, left + region.address * scale, scale)
        canvas.y += 24
    if len(groups) > _MOST_BUFFER_ROWS:
        canvas.text(0, canvas.y + 12, f"and {len(groups) - _MOST_BUFFER_ROWS} more", "soft")
        canvas.y += 20
    if reached > capacity:
        canvas.rule(left + capacity * scale, 18, canvas.y, "limit")
    canvas.y += 6
    partly = any(region.used is not None and region.used < region.size for region in recording.regions)
    unused = [("V faint", f"never touched on core {recording.ub_core}")] if partly else []
    canvas.legend(("MTE2", "filled by loads"), ("V", "for computing"), ("MTE3", "emptied by stores"), *unused)
    return canvas


def _draw_region(canvas: Canvas, region: Region, left: float, scale: float) -> None:
    style = {"VECIN": "MTE2", "VECOUT": "MTE3"}.get(region.position, "V")
    right, used = (
        left + region.size * scale,
        region.size if region.used is None else min(region.used, region.size),
    )
    tip = f"{region.label}: bytes {region.address:,} to {region.address + region.size - 1:,}"
    tip += "" if region.used is None else f", of which the first {used:,} are used"
    style += " edged" if right - left > 0.6 else ""
    canvas.box(left, right, canvas.y, 20, f"{style} faint", tip)
    if used:
        canvas.box(left, left + used * scale, canvas.y, 20, style, tip)
    if region.number is not None:
        canvas.label(left, right, canvas.y + 14, f"buffer {region.number}", f"#{region.number}")


def draw_timeline(timeline: Timeline) -> Canvas:
    canvas = Canvas(f"The work of each pipe on core {timeline.core} over time (an estimate)")
    starts = [span.start for spans in timeline.spans.values() for span in spans]
    starts = sorted(starts + [wait.start for wait in timeline.waits])
    ends = [timeline.end_us if timeline.cut_at_us is None else timeline.cut_at_us, *starts[_MOST_SPANS:][:1]]
    start, end = timeline.start_us, min(ends)
    scale = 100 / max(end - start, 1e-9)
    pipes = [pipe for pipe in PIPE_WORK if pipe in timeline.spans]
    canvas.y = 18
    for time in _ticks(start, end):
        x = (time - start) * scale
        canvas.rule(x, 16, 20 + 52 * len(pipes))
        canvas.text(x, 11, f"{time:g} µs", "soft " + ("end" if x > 96 else "middle" if x > 3 else ""))
    for pipe in pipes:
        top = canvas.y + 22
        title = f"{pipe} · {PIPE_WORK[pipe]} · {timeline.busy.get(pipe, 0):.0%} busy"
        canvas.text(
            0, top - 6, title + (" · the bottleneck" if pipe == timeline.bottleneck else ""), "strong pinned"
        )
        for wait in timeline.waits:
            if wait.pipe == pipe and wait.start < end:
                left, right = (wait.start - start) * scale, (wait.end - start) * scale
                tip = f"{pipe} waits {wait.end - wait.start:.3g} µs for {wait.on}: {wait.reason}"
                canvas.box(
                    left, right, top + 3, 20, "wait thin", f"{tip} ({place_text(wait.file, wait.line)})"
                )
                _zoomed_label(canvas, left, right, top + 17, f"waits for {wait.on}", "soft")
        for span in timeline.spans[pipe]:
            if span.start < end:
                left, right = (span.start - start) * scale, (span.end - start) * scale
                parts = (
                    span.name,
                    f"{span.end - span.start:.3g} µs",
                    span.detail,
                    place_text(span.file, span.line),
                )
                if span.done > span.end:
                    canvas.box(right, (span.done - start) * scale, top + 24, 2, f"{pipe} thin")
                edge = "edged" if right - left > 0.3 else "thin"
                canvas.box(
                    left, right, top, 26, f"{pipe} {edge}", ", ".join(filter(None, parts)), span.number
                )
                _zoomed_label(canvas, left, right, top + 17, span.name, "on")
        canvas.y += 52
    canvas.y += 10
    cut = f"; drawn up to {end:,.4g} of {timeline.end_us:,.4g} µs" if end < timeline.end_us else ""
    note = f"Core {timeline.core}, the busiest. An estimate{cut}. A thin line is a copy still in flight."
    canvas.text(0, canvas.y + 10, note, "soft pinned")
    canvas.y += 16
    return canvas


def _zoomed_label(canvas: Canvas, left: float, right: float, y: float, text: str, style: str) -> None:
    """A label that shows once the page has zoomed in far enough for it."""
    right = min(right, 100)
    if zoom := next((zoom for zoom in _ZOOMS if room_for(text) <= (right - left) * zoom), None):
        canvas.text((left + right) / 2, y, text, f"middle {style}" + (f" zoomed z{zoom}" if zoom > 1 else ""))


def _ticks(start: float, end: float) -> list[float]:
    if end <= start:
        return []
    power = 10 ** math.floor(math.log10((end - start) / 10))
    step = next(power * factor for factor in (1, 2, 5, 10) if (end - start) / (power * factor) <= 10)
    return [round(n * step, 9) for n in range(math.ceil(start / step), math.floor(end / step) + 1)]


def place_text(file: str | None, line: int | None) -> str:
    return f"{os.path.basename(file)}:{line}" if file else ""
