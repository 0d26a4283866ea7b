"""Compares two operators, or one on two chips, bit for bit.

`pair` makes one operator of the two, whose only fault is to disagree, so `check`'s search finds and shrinks it.
"""

from npusim.studies.diff.result import DiffResult
from npusim.studies.diff.study import diff

__all__ = ["DiffResult", "diff"]
