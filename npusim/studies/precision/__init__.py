"""The precision lab: compares variants of an operator, and finds the lines that lose the bits."""

from npusim.studies.precision.results import Blame, Caveat, Culprit, Figures, Result
from npusim.studies.precision.study import Study, precision

__all__ = ["Blame", "Caveat", "Culprit", "Figures", "Result", "Study", "precision"]
