"""The vendor's high-level functions (Sin, Power...), each as its sequence of basic instructions."""

from npusim.numerics.library.catalog import FUNCTIONS, Function
from npusim.numerics.library.program import Program
from npusim.numerics.library.scratch import Scratch

__all__ = ["FUNCTIONS", "Function", "Program", "Scratch"]
