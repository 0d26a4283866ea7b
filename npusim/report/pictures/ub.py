"""The buffers of one core, by address."""

from npusim.recording.data import Recording, Region
from npusim.report import words
from npusim.report.svg import WIDTH, Canvas, shortened

_MOST_BUFFER_ROWS = 40


def draw_ub(recording: Recording, capacity: int, width: int = WIDTH) -> Canvas:
    canvas = Canvas(f"The buffers in the UB of core {recording.ub_core}", width)
    groups = words.buffer_groups(recording.regions)
    left = 0.0 if canvas.narrow else 42.0
    reached = max((region.address + region.size for region in recording.regions), default=0)
    magnified = 0 < reached < capacity / 4
    shown = reached if magnified else capacity
    scale = (100 - left) / max(shown, reached)
    canvas.paragraph(words.ub_text(recording.regions, capacity), "strong")
    axis = canvas.y + 14 if canvas.narrow else 12
    canvas.text(left, axis, "0", "soft")
    canvas.text(left + shown * scale, axis, f"{'magnified: the first ' * magnified}{shown:,} B", "end soft")
    canvas.y = axis + 10
    for group in groups[:_MOST_BUFFER_ROWS]:
        _describe(canvas, group, left)
        canvas.box(left, left + shown * scale, canvas.y, 20, "track")
        for region in group:
            if region.size:
                _draw_region(canvas, region, left + region.address * scale, scale)
        canvas.y += 24
    if len(groups) > _MOST_BUFFER_ROWS:
        canvas.paragraph(f"and {len(groups) - _MOST_BUFFER_ROWS} more", "soft")
    if reached > capacity:
        canvas.rule(left + capacity * scale, axis + 6, canvas.y, "limit")
    canvas.y += 6
    partly = any(region.used is not None and region.used < region.size for region in recording.regions)
    unused = [("V faint", f"never touched on core {recording.ub_core}")] if partly else []
    canvas.legend(("MTE2", "filled by loads"), ("V", "for computing"), ("MTE3", "emptied by stores"), *unused)
    return canvas


def _describe(canvas: Canvas, group: list[Region], left: float) -> None:
    """A row's name, kind and size: to the left of its bar, or above it."""
    name, kind, size = group[0].name, words.kind_text(group[0]), words.size_text(group)
    if canvas.narrow:
        canvas.heading(shortened(name, 40), f"{kind}, {size}", "code")
        canvas.y += 2
    else:
        canvas.text(0, canvas.y + 14, shortened(name, 19), "code")
        canvas.text(16, canvas.y + 14, kind, "soft")
        canvas.text(left - 1.5, canvas.y + 14, size, "end")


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
