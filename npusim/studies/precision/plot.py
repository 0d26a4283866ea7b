"""A study as a picture: for each variant, its error against the input and a histogram of its ULPs."""

import math
import os
import textwrap
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.formats.atomic import check_writable, whole_file
from npusim.studies.precision.results import PASS, Figures, Measurements, Points, verdict_of
from npusim.studies.precision.table import described_inputs

_FORMATS = ("png", "svg", "pdf")
_PASSED, _FAILED, _GRID = "#2a6fb0", "#c8452f", "#dddddd"
_MOST_ROWS = 60
#: An axis is logarithmic when its largest value is this many times its median.
_SPREAD = 30


def check_plottable(path: str | os.PathLike[str] | None) -> None:
    """Refuse before the work what would fail after it."""
    if path is not None:
        if _format(path) not in _FORMATS:
            raise InputError(f"a plot is a .png, .svg or .pdf file, not {os.fspath(path)!r}")
        check_writable(path)
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise InputError("a plot needs matplotlib: pip install 'npusim[plot]'") from None


def draw(study: Measurements, path: str | os.PathLike[str] | None) -> Any:
    check_plottable(path)
    from matplotlib.figure import Figure

    rows = [
        (variant, name, figures) for variant in study.variants for name, figures in variant.outputs.items()
    ]
    if not 0 < len(rows) <= _MOST_ROWS:
        raise InputError(f"a plot shows 1 to {_MOST_ROWS} measured outputs, and this study has {len(rows)}")
    figure = Figure((10, 0.8 + 2 * len(rows)), dpi=90, layout="constrained")
    fixed = "".join(f", {name}={value}" for name, value in study.fixed.items())
    title = textwrap.fill(f"{study.name}{fixed} ({described_inputs(study)})", 120)
    _as_typed(figure.suptitle(title, fontsize=11))
    grid = figure.subplots(len(rows), 2, squeeze=False, width_ratios=(2, 1))
    for (left, right), (variant, name, figures) in zip(grid, rows, strict=True):
        if figures.points is None:
            raise InputError("this study kept no points to plot: it was made with plottable=False")
        verdict = verdict_of(variant, figures)[0]
        colour = _PASSED if verdict == PASS else _FAILED
        output = f", {name}" if len(variant.outputs) > 1 else ""
        _as_typed(left.set_title(f"{study.label(variant)}{output}: {verdict}", loc="left", fontsize=10))
        _scatter(left, figures.points, colour)
        _histogram(right, figures, colour)
        for axes in (left, right):
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=8)
            axes.grid(axis="y", color=_GRID, linewidth=0.6)
            axes.set_axisbelow(True)
    if path is not None:
        with whole_file(path) as file:
            figure.savefig(file, format=_format(path))
    return figure


def _as_typed(label: Any) -> None:
    """Show a user's text as it is: no `$` starts a formula, and other fonts supply the characters that ours lacks.

    One that no installed font has is shown by its code, not as an empty box.
    """
    from matplotlib import font_manager

    def covered(path: str) -> set[str]:
        font = font_manager.get_font(path)
        return {character for character in missing if font.get_char_index(ord(character))}

    missing, families = set(label.get_text()) - {"\n"}, label.get_fontfamily()
    missing -= covered(font_manager.findfont(label.get_fontproperties()))
    fonts = (
        font for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400)
    )
    for font in sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name)) if missing else ():
        usable = missing and "Last Resort" not in font.name and os.path.isfile(font.fname)
        if usable and (found := covered(font.fname)):
            missing, families = missing - found, [*families, font.name]
    text = "".join(
        ascii(character)[1:-1] if character in missing else character for character in label.get_text()
    )
    label.set(text=text, fontfamily=families, parse_math=False, usetex=False)


def _format(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _scatter(axes: Any, points: Points, colour: str) -> None:
    size = 1.2 if points.x.size > 4096 else 3
    axes.plot(points.x, points.ulps, ".", color=colour, markersize=size, markeredgewidth=0, rasterized=True)
    worst = np.argsort(np.abs(points.ulps))[-20:]  # a lone spike must not get lost
    axes.plot(points.x[worst], points.ulps[worst], ".", color=colour, markersize=4, markeredgewidth=0)
    sizes = np.abs(points.x[points.x != 0])
    if sizes.size and sizes.max() > _SPREAD * np.median(sizes):
        _logarithmic(axes, "x", points.x, sizes.min())
    sizes = np.abs(points.ulps)
    if sizes.size and sizes.max() > _SPREAD * max(np.median(sizes), 1):
        _logarithmic(axes, "y", points.ulps, 1)
    else:
        top = 1.08 * sizes.max(initial=0.5)
        axes.set_ylim(-top, top)  # zero in the middle, so that a bias shows
    grouped = f" (the worst of every {points.group:,} elements)" if points.group > 1 else ""
    _as_typed(axes.set_xlabel(points.label + grouped, fontsize=9))
    axes.set_ylabel("error in ULPs", fontsize=9)


def _logarithmic(axes: Any, which: str, values: np.ndarray, least: float) -> None:
    """A log scale for each sign, with few enough ticks to read."""
    if values.min() > 0 and which == "x":
        axes.set_xscale("log")
        return
    first, last = math.floor(math.log10(least)), math.floor(math.log10(np.abs(values).max()))
    step = (last - first) // (5 if which == "x" else 3) + 1
    getattr(axes, f"set_{which}scale")("symlog", linthresh=10.0**first, linscale=max(1, step))
    powers = [10.0**power for power in range(first, last + 1, step)]
    ticks = [0, *powers, *(-power for power in powers)]
    axis = getattr(axes, f"{which}axis")
    axis.set_ticks([tick for tick in ticks if values.min() <= tick <= values.max()])
    axis.set_ticks([], minor=True)
    axes.autoscale_view()


def _histogram(axes: Any, figures: Figures, colour: str) -> None:
    """Bucket k > 0 holds the distances up to 2^(k-1)."""
    accuracy = figures.without_mismatches or figures.accuracy
    shares = {top.bit_length(): 100 * count / accuracy.count for top, count in accuracy.ulp_histogram}
    last = max(3, *shares)
    axes.bar(list(shares), list(shares.values()), color=colour, log=True)
    ticks = range(0, last + 1, last // 7 + 1)
    axes.set_xticks(ticks, [str(1 << k >> 1) if k < 11 else f"$2^{{{k - 1}}}$" for k in ticks])
    axes.set(xlim=(-0.7, last + 0.7), ylim=(min(1, *shares.values()) / 3, 150))
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.minorticks_off()
    axes.set_xlabel("ULPs from correct rounding, at most", fontsize=9)
    mismatches = figures.accuracy.nan_mismatches + figures.accuracy.inf_mismatches
    apart = f", {mismatches:,} NaN or inf" if mismatches else ""
    axes.set_title(f"MERE {accuracy.mere:.2e}, MARE {accuracy.mare:.2e}{apart}", loc="right", fontsize=9)
