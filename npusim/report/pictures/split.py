"""The split of each tensor over cores and tiles."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from npusim.recording.data import Recording, Share, Split
from npusim.report import words
from npusim.report.svg import WIDTH, Canvas, shortened

_MOST_SPLITS = 6
_MOST_PIECES = 600
_MOST_CORE_ROWS = 4
_MOST_TILES = 160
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


def draw_split(recording: Recording, width: int = WIDTH) -> Canvas:
    canvas = Canvas("The split of each tensor over cores and tiles", width)
    entries = words.like_splits(recording.splits)
    clash = []
    for title, split in entries[:_MOST_SPLITS]:
        if _draw_tensor(canvas, title, split):
            clash = [("clash", "stored by several cores")]
        _draw_cores(canvas, split)
        canvas.y += 14
    if len(entries) > _MOST_SPLITS or recording.cores_cut:
        canvas.paragraph("Further tensors or cores are not drawn.", "soft")
        canvas.y += 6
    canvas.legend(
        ("even", "tile"), ("tail", "tail: shorter than the largest tile"), ("track", "not touched"), *clash
    )
    return canvas


def _draw_tensor(canvas: Canvas, title: str, split: Split) -> bool:
    """The whole tensor as one bar, with each core's part of it. True if stores of several cores overlap."""
    size = words.amount(split.nbytes, split)
    cores_text = words.counted(len(split.shares), "core")
    whole = sum(share.nbytes for share in split.shares.values()) >= split.nbytes
    caption = f"{size} over {cores_text}" if whole else f"{size}, in part moved by {cores_text}"
    canvas.heading(shortened(title, 80), caption)
    top, scale = canvas.y + 6, 100 / max(split.nbytes, 1)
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
    _name_cores(canvas, parts, scale, top + 16)
    canvas.y = top + 34
    return bool(overlaps)


def _name_cores(canvas: Canvas, parts: list[_Part], scale: float, y: float) -> None:
    """Each core's number on its part. Where the parts are too narrow for that, the first and the last."""
    stretches = sorted((_first_stretch(pieces), cores[0]) for cores, pieces in parts if len(cores) == 1)
    places = []
    for turn, ((low, high), core) in enumerate(stretches, 1):
        high = min(high, stretches[turn][0][0]) if turn < len(stretches) else high
        places.append((low * scale - _SMALL_TYPE_GAIN, high * scale + _SMALL_TYPE_GAIN, core))
    if len(places) > 2 and any(
        right - left < canvas.room_for(str(core)) for left, right, core in places[:-1]
    ):
        (left, _, first), (_, right, last) = places[0], places[-1]
        left, right = max(left, 0) + 1, min(right, 100) - 1
        if canvas.room_for(f"core {first} core {last}") < right - left:
            canvas.text(left, y, f"core {first}", "small")
            canvas.text(right, y, f"core {last}", "small end")
            return
    for left, right, core in places:
        canvas.label(left, right, y, f"core {core}", str(core), style="small")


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
    left, most = (
        0.0 if canvas.narrow else 13.0,
        max((share.nbytes for share in split.shares.values()), default=1),
    )
    for cores, text, share in shown:
        if canvas.narrow:
            total, _, sizes = shortened(text, 120).partition(": ")
            canvas.paragraph(f"{cores}: {total}")
            canvas.paragraph(sizes, "soft")
            canvas.y += 4
        else:
            canvas.text(0, canvas.y + 15, shortened(cores, 17))
        top, x, scale = canvas.y, left, (100 - left) / max(most, 1)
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
        canvas.y += 25
        if not canvas.narrow:
            canvas.paragraph(shortened(text, 120), "soft", left)
        canvas.y += 5
    if len(shown) < len(groups):
        canvas.paragraph(f"and {len(groups) - len(shown)} more kinds of core", "soft", left)
