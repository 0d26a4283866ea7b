"""Every element-wise library function that is a `Function`, by name."""

from npusim.numerics.library.activations import ACTIVATIONS
from npusim.numerics.library.catalog import FUNCTIONS
from npusim.numerics.library.elementary import ELEMENTARY

ELEMENT_WISE = {**FUNCTIONS, **ACTIVATIONS, **ELEMENTARY}
