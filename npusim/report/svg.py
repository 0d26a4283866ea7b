"""A small SVG canvas. Across, places are percentages, so a picture stretches while its text keeps its size."""

import re
import textwrap
from html import escape
from importlib.resources import files

#: In pixels: the width of a stand-alone picture, and the least widths of the page's layouts (see page.css).
WIDTH = 960
PAGE_WIDTHS = (320, 560, 920)
#: The mean width of a letter in a label, and a width that a whole line of bold letters stays under.
_LETTER, _WIDE_LETTER = 6.9, 7.6
_LINE = 16
_LONGEST_TEXT = 240
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def asset(name: str) -> str:
    return files("npusim.report").joinpath("assets", name).read_text(encoding="utf-8")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _escaped(text: str) -> str:
    return escape(_NOT_IN_XML.sub("?", shortened(text, _LONGEST_TEXT)))


class Canvas:
    def __init__(self, description: str, width: int = WIDTH) -> None:
        self.description = description
        #: The width that the text is laid out for. If it is narrow, words go above their bars.
        self.width = width
        self.narrow = width < PAGE_WIDTHS[-1]
        #: A line under the picture. A page shows it as ordinary text.
        self.caption = ""
        #: The top of what is drawn next.
        self.y = 0.0
        self._parts: list[str] = []

    def room_for(self, text: str, letter: float = _LETTER) -> float:
        """The share of the width, in percent, that a label needs."""
        return (len(text) * letter + 6) / self.width * 100

    def box(
        self, left: float, right: float, top: float, height: float, style: str, tip: str = "", **data: object
    ) -> None:
        """A rectangle, cut to the picture and never too thin to see. `tip` shows under the pointer."""
        if right < 0 or left > 100:
            return
        left = min(max(left, 0), 99.9)
        width = max(min(right, 100) - left, 0.1 if "thin" not in style else 0.01)
        link = "".join(f' data-{key}="{_escaped(str(value))}"' for key, value in data.items() if value)
        shape = f'<rect class="{style}" x="{left:.3f}%" y="{top:g}" width="{width:.3f}%" height="{height:g}"{link}'
        self._parts.append(f"{shape}><title>{_escaped(tip)}</title></rect>" if tip else f"{shape}/>")

    def text(self, x: float, y: float, text: str, style: str = "") -> None:
        self._parts.append(f'<text class="{style}" x="{x:.3f}%" y="{y:g}">{_escaped(text)}</text>')

    def paragraph(self, text: str, style: str = "", left: float = 0.0) -> None:
        """`text` below what is drawn so far, on as many lines as it needs."""
        for line in textwrap.wrap(text, int((100 - left) / 100 * self.width / _WIDE_LETTER)):
            self.text(left, self.y + 12, line, style)
            self.y += _LINE

    def heading(self, title: str, remark: str, style: str = "strong") -> None:
        """A title, with a remark at the other end of its line, or else under it."""
        if self.room_for(title + remark, _WIDE_LETTER) < 100:
            self.text(100, self.y + 12, remark, "end soft")
            self.text(0, self.y + 12, title, style)
            self.y += _LINE
        else:
            self.paragraph(title, style)
            self.paragraph(remark, "soft")

    def label(self, left: float, right: float, y: float, *texts: str, style: str = "on") -> None:
        """The first of `texts` that fits between `left` and `right`."""
        left, right = max(left, 0), min(right, 100)
        if fitting := next((text for text in texts if self.room_for(text) <= right - left), None):
            self.text((left + right) / 2, y, fitting, f"middle {style}")

    def rule(self, x: float, top: float, bottom: float, style: str = "grid") -> None:
        self._parts.append(
            f'<line class="{style}" x1="{x:.3f}%" x2="{x:.3f}%" y1="{top:g}" y2="{bottom:g}"/>'
        )

    def legend(self, *entries: tuple[str, str]) -> None:
        x, pixel = 0.0, 100 / self.width
        for style, text in entries:
            room = 28 * pixel + self.room_for(text)
            if x and x + room > 100:
                x, self.y = 0.0, self.y + 18
            self.box(x, x + 12 * pixel, self.y + 2, 12, style)
            self.text(x + 18 * pixel, self.y + 12, text, "soft")
            x += room
        self.y += 18

    def inline(self) -> str:
        """For a page that has the pictures' style sheet."""
        return (
            f'<svg class="picture from{self.width}" role="img" aria-label="{_escaped(self.description)}" width="100%" '
            f'height="{self.y:g}">{"".join(self._parts)}</svg>'
        )

    def document(self) -> str:
        """A file of its own, which follows the reader's light or dark setting."""
        self.paragraph(self.caption, "soft")
        self.caption = ""
        width, height, shapes = self.width + 32, self.y + 32, "\n".join(self._parts)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="picture" role="img" viewBox="0 0 {width} {height:g}" '
            f'width="{width}" height="{height:g}">\n<title>{_escaped(self.description)}</title>\n'
            f"<style>\n{asset('colors.css')}{asset('pictures.css')}</style>\n"
            '<rect class="paper" width="100%" height="100%" rx="8"/>\n'
            f'<svg x="16" y="16" width="{self.width}" height="{self.y:g}" overflow="visible">\n'
            f"{shapes}\n</svg>\n</svg>\n"
        )
