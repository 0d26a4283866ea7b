"""A small SVG canvas. Across, places are percentages, so a picture stretches while its text keeps its size."""

import re
from html import escape
from importlib.resources import files

#: The width that a picture is laid out for, and the mean width of a letter, in pixels.
WIDTH = 960
_LETTER = 6.9
_LONGEST_TEXT = 240
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def asset(name: str) -> str:
    return files("npusim.report").joinpath("assets", name).read_text(encoding="utf-8")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def room_for(text: str) -> float:
    """The share of the width, in percent, that a label needs."""
    return (len(text) * _LETTER + 6) / WIDTH * 100


def _escaped(text: str) -> str:
    return escape(_NOT_IN_XML.sub("?", shortened(text, _LONGEST_TEXT)))


class Canvas:
    def __init__(self, description: str) -> None:
        self.description = description
        #: The top of what is drawn next.
        self.y = 0.0
        self._parts: list[str] = []

    def box(
        self, left: float, right: float, top: float, height: float, style: str, tip: str = "", number: int = 0
    ) -> None:
        """A rectangle, cut to the picture and never too thin to see. `tip` shows under the pointer."""
        if right < 0 or left > 100:
            return
        left = min(max(left, 0), 99.9)
        width = max(min(right, 100) - left, 0.1 if "thin" not in style else 0.01)
        link = f' data-number="{number}"' if number else ""
        shape = f'<rect class="{style}" x="{left:.3f}%" y="{top:g}" width="{width:.3f}%" height="{height:g}"{link}'
        self._parts.append(f"{shape}><title>{_escaped(tip)}</title></rect>" if tip else f"{shape}/>")

    def text(self, x: float, y: float, text: str, style: str = "") -> None:
        self._parts.append(f'<text class="{style}" x="{x:.3f}%" y="{y:g}">{_escaped(text)}</text>')

    def label(self, left: float, right: float, y: float, *texts: str, style: str = "on") -> None:
        """The first of `texts` that fits between `left` and `right`."""
        left, right = max(left, 0), min(right, 100)
        if fitting := next((text for text in texts if room_for(text) <= right - left), None):
            self.text((left + right) / 2, y, fitting, f"middle {style}")

    def rule(self, x: float, top: float, bottom: float, style: str = "grid") -> None:
        self._parts.append(
            f'<line class="{style}" x1="{x:.3f}%" x2="{x:.3f}%" y1="{top:g}" y2="{bottom:g}"/>'
        )

    def legend(self, *entries: tuple[str, str]) -> None:
        x = 0.0
        for style, text in entries:
            self.box(x, x + 1.3, self.y + 2, 12, style)
            self.text(x + 1.9, self.y + 12, text, "soft")
            x += 3 + room_for(text)
        self.y += 18

    def inline(self) -> str:
        """For a page that has the pictures' style sheet."""
        return (
            f'<svg class="picture" role="img" aria-label="{_escaped(self.description)}" width="100%" '
            f'height="{self.y:g}">{"".join(self._parts)}</svg>'
        )

    def document(self) -> str:
        """A file of its own, which follows the reader's light or dark setting."""
        width, height, shapes = WIDTH + 32, self.y + 32, "\n".join(self._parts)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="picture" role="img" viewBox="0 0 {width} {height:g}" '
            f'width="{width}" height="{height:g}">\n<title>{_escaped(self.description)}</title>\n'
            f"<style>\n{asset('colors.css')}{asset('pictures.css')}</style>\n"
            '<rect class="paper" width="100%" height="100%" rx="8"/>\n'
            f'<svg x="16" y="16" width="{WIDTH}" height="{self.y:g}" overflow="visible">\n{shapes}\n</svg>\n</svg>\n'
        )
