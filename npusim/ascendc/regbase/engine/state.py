"""What a running vector function works on."""

from dataclasses import dataclass, field

import numpy as np

from npusim.findings.sites import Site

#: An entry of a taint plane is 0 for a defined byte. Otherwise its low byte holds the undefined bits, and the
#: rest says where they came from: below FIRST_OWN an index into UB's origins, from there on a row of this function.
TAINT = np.dtype(np.uint32)
ALL_BITS = 0xFF
FIRST_OWN = 256


def taint_from(rows: np.ndarray, outside: bool = False) -> np.ndarray:
    """The taint, without its bits, that starts in these rows. `outside`: a load went past its buffer."""
    return ((FIRST_OWN + 2 * rows + outside) << 8).astype(TAINT)


@dataclass
class State:
    #: A row for each result, and the bytes of UB. In a dry run whatever depends on UB is 0.
    values: np.ndarray
    data: np.ndarray
    poison: int
    dry: bool
    #: Whether loads and stores may take their short cuts.
    fast: bool
    #: The same two planes for the taint, while that is tracked.
    taint: np.ndarray = field(init=False)
    ub_taint: np.ndarray = field(init=False)
    #: The steps that took an address from undefined lanes: each one's number and site, and that taint.
    undefined_uses: list[tuple[int, Site, int]] = field(default_factory=list)
