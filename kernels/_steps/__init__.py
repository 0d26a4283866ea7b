"""The kernels that the built-in chains are made of. They follow the vendor's formulas, with our own tiling."""

from .about_the_mean import std_about
from .elementwise import add, cast, power
from .reduce_mean import reduce_mean
from .reduce_var import reduce_std_v2, reduce_var
from .rows import as_rows

CAVEAT = "its reductions follow the vendor's formulas, but add in our own order"

__all__ = [
    "CAVEAT",
    "add",
    "as_rows",
    "cast",
    "power",
    "reduce_mean",
    "reduce_std_v2",
    "reduce_var",
    "std_about",
]
