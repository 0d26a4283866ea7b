"""Redraws the course's pictures and rewrites the output that its pages quote.

python docs/course/refresh.py

A `console` block quotes one command. Each paragraph of it is the start of a paragraph of the real output:
as many lines, from the one that begins with the same word.
"""

import contextlib
import io
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import npusim
from npusim.cli.main import main
from npusim.report.svg import Canvas

COURSE = Path(__file__).resolve().parent
QUOTE = re.compile(r"```console\n\$ (npusim [^\n]*)\n(.*?)\n```", re.DOTALL)


def printed_by(command: str) -> str:
    """The output of an npusim command, given in the course's folder."""
    before, output = Path.cwd(), io.StringIO()
    os.chdir(COURSE)
    try:
        with contextlib.redirect_stdout(output):
            main(shlex.split(command)[1:])
    finally:
        os.chdir(before)
    return output.getvalue()


def excerpt(output: str, like: str) -> str:
    paragraphs = {text.split()[0]: text.splitlines() for text in output.strip().split("\n\n")}
    parts = []
    for old in like.split("\n\n"):
        word = old.split()[0]
        if word not in paragraphs:
            raise LookupError(f"no paragraph begins with {word!r} in:\n{output}")
        parts.append("\n".join(line.rstrip() for line in paragraphs[word][: len(old.splitlines())]))
    return "\n\n".join(parts)


def requoted(page: str) -> str:
    return QUOTE.sub(lambda m: f"```console\n$ {m[1]}\n{excerpt(printed_by(m[1]), m[2])}\n```", page)


def run(lesson: int, **keywords: Any) -> npusim.Run:
    return npusim.run_operator(
        str(COURSE / f"lesson{lesson}.py"), soc=str(COURSE / "four_cores.yaml"), timing=True, **keywords
    )


def draw_core() -> str:
    canvas = Canvas("Data move from GM through the UB of a core and back")

    def part(left: float, right: float, top: float, height: float, style: str, name: str, note: str) -> None:
        canvas.box(left, right, top, height, style)
        canvas.text((left + right) / 2, top + height / 2 - 3, name, "middle strong")
        canvas.text((left + right) / 2, top + height / 2 + 13, note, "middle")

    canvas.text(61, 12, "one core", "middle soft")
    canvas.rule(22, 0, 186)
    part(0, 20, 22, 164, "track", "GM: global memory", "shared by all cores")
    part(24, 44, 22, 50, "MTE2", "→  MTE2  →", "loads from GM to UB")
    part(24, 44, 78, 50, "MTE3", "←  MTE3  ←", "stores from UB to GM")
    part(45, 75, 22, 106, "track", "UB: unified buffer", "192 KiB on the 910B, this core's own")
    part(76, 100, 22, 106, "V", "↔  V", "computes, from UB to UB")
    part(24, 100, 136, 50, "S", "S", "runs your code, hands out the work, and does not wait for it")
    canvas.y = 186
    return canvas.document()


def draw_errors() -> str:
    canvas = Canvas("How far the results of lesson 6 are from the correctly rounded ones")
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x = every[(every >= 1) & (every < 2)]
    best = (x.astype(np.float64) ** 2 - 1).astype(np.float16)
    op = npusim.load_operator(str(COURSE / "lesson6.py"))
    classes = (
        ("even", "correctly rounded", 0, 1),
        ("odd", "1 ULP off", 1, 2),
        ("tail", "2 or more", 2, 1 << 16),
    )
    ways: dict[str, dict[str, Any]] = {
        "in float16": {"upcast": False},
        "in float32, CAST_TRUNC": {"mode": "CAST_TRUNC"},
        "in float32, CAST_RINT": {},
    }
    canvas.text(0, 12, f"x * x - 1 for all {x.size:,} float16 values from 1 up to 2", "strong")
    canvas.y = 24
    for name, attrs in ways.items():
        ulps = np.abs(op(x, **attrs).view(np.int16) - best.view(np.int16))  # no result is negative
        left = 18.0
        canvas.text(0, canvas.y + 17, name)
        for style, _, low, high in classes:
            if share := float(np.mean((ulps >= low) & (ulps < high))):
                canvas.box(left, left + 70 * share, canvas.y, 26, f"{style} edged")
                canvas.label(left, left + 70 * share, canvas.y + 17, f"{share:.0%}")
                left += 70 * share
        canvas.text(100, canvas.y + 17, f"worst: {ulps.max()} ULP", "end")
        canvas.y += 32
    canvas.legend(*(entry[:2] for entry in classes))
    return canvas.document()


def draw_reduction() -> str:
    canvas = Canvas("The tiles of a row are added lane by lane, and the lanes then in a tree")
    row = np.arange(1, 20) % 7
    tiles = [row[start : start + 8] for start in range(0, row.size, 8)]

    def level(name: str, values: np.ndarray, width: float, style: str) -> None:
        canvas.text(0, canvas.y + 16, name)
        for lane, value in enumerate(values):
            left = 28 + lane * width
            canvas.box(left, left + width, canvas.y, 24, f"{style} edged")
            canvas.label(left, left + width, canvas.y + 16, str(value))
        canvas.y += 26

    sums = np.zeros(8, int)
    level("Duplicate(sums, 0)", sums, 9, "track")
    for number, tile in enumerate(tiles):
        tail = tile.size < 8
        level(f"Add tile {number}" + ", a tail" * tail, tile, 9, "tail" if tail else "even")
        sums[: tile.size] += tile
    canvas.y += 10
    level("sums", sums, 9, "track")
    canvas.y += 10
    while sums.size > 1:
        sums = sums[::2] + sums[1::2]
        level("ReduceSum adds neighbours" if sums.size == 4 else "", sums, 72 / sums.size, "V")
    return canvas.document()


PICTURES: dict[str, Callable[[], str]] = {
    "1-core": draw_core,
    "2-split": lambda: run(2).picture("split"),
    "3-tail": lambda: run(3).picture("split"),
    "4-queues": lambda: run(4).picture("timeline"),
    "5-one-buffer": lambda: run(5, attrs={"buffers": 1}).picture("timeline"),
    "5-two-buffers": lambda: run(5).picture("timeline"),
    "5-ub": lambda: run(5).picture("ub"),
    "6-errors": draw_errors,
    "7-reduction": draw_reduction,
    "8-race": lambda: run(8, attrs={"fixed": False}, on_fault="report").picture("timeline"),
    "8-fixed": lambda: run(8).picture("timeline"),
}

if __name__ == "__main__":
    for name, draw in PICTURES.items():
        (COURSE / "pictures" / f"{name}.svg").write_text(draw(), encoding="utf-8")
    for path in sorted(COURSE.glob("*.md")):
        path.write_text(requoted(path.read_text(encoding="utf-8")), encoding="utf-8")
