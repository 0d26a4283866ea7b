"""Rows of text in aligned columns."""

from collections.abc import Container, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.text import Text


def aligned(
    rows: Sequence[Sequence[str | Text]], right: Container[int] = (), indent: str = ""
) -> Iterator[Text]:
    """A line for each row, the first in bold. The columns in `right` are set to the right.

    The last cell of a row that is shorter than the first may run on over the columns that it lacks.
    """
    counted = (row if len(row) == len(rows[0]) else row[:-1] for row in rows)
    widths = [max(cell_len(str(cell)) for cell in column) for column in zip_longest(*counted, fillvalue="")]
    for number, row in enumerate(rows):
        line = Text(indent, "" if number else "bold")
        for column, cell in enumerate(row):
            runs_on = column == len(row) - 1 < len(widths) - 1
            gap = " " * (widths[column] - cell_len(str(cell)))
            line.append(
                Text.assemble(*((gap, cell) if column in right and not runs_on else (cell, gap)), "  ")
            )
        line.rstrip()
        yield line
