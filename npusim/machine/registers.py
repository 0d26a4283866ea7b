"""The control registers of a core: state that outlives the call that set it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from npusim.findings.sites import Site


class Mask(NamedTuple):
    """In normal mode, bit j of `bits` is lane j. In counter mode the low word is a number of elements."""

    counter: bool
    bits: int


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
    #: Registers that single instructions keep for themselves, by name.
    other: dict[Any, Any] = field(default_factory=dict)
    #: Where "atomic" mode and "counter" mode were last turned on.
    set_at: dict[str, Site] = field(default_factory=dict)
