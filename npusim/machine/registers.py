"""The control registers of a core: state that outlives the call that set it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from npusim.findings.sites import Site
from npusim.machine.memory.allocations import Origin
from npusim.machine.memory.unknown import Unknown


class Mask(NamedTuple):
    """In normal mode, bit j of `bits` is lane j. In counter mode the low word is a number of elements."""

    counter: bool
    bits: int
    #: The number of lanes that `bits` was made from, or 0 if the bits were given as they are.
    length: int = 0


FULL_MASK = Mask(False, (1 << 128) - 1)


class Atomic(NamedTuple):
    #: "Add", "Max" or "Min".
    operation: str
    dtype: np.dtype


@dataclass(slots=True)
class Registers:
    mask: Mask = FULL_MASK
    atomic: Atomic | None = None
    #: The bytes of the last SetPadValue.
    pad: Any = None
    deq_scale: Any = None
    #: The compare mask: its bytes, which of their bits are undefined, and where those came from.
    compare_mask: tuple[np.ndarray, np.ndarray, Origin | None] | None = None
    #: The scalar result of the last ReduceSum in its count form.
    accumulator: np.generic | Unknown | None = None
    #: How many records of each list the last MrgSort took.
    merged: tuple[Any, ...] | None = None
    #: Where "atomic" mode and "counter" mode were last turned on.
    set_at: dict[str, Site] = field(default_factory=dict)

    def set_mask(self, mask: Mask) -> None:
        """Keeps the usual value as the one object FULL_MASK, which the fast paths test for."""
        self.mask = FULL_MASK if mask.bits == FULL_MASK.bits and not mask.counter else mask
