"""The control registers of a core: state that outlives the call that set it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from npusim.findings.sites import Site
from npusim.machine.memory.allocations import Origin
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import Token


class Mask(NamedTuple):
    """In normal mode, bit j of `bits` is lane j. In counter mode the low word is a number of elements."""

    counter: bool
    bits: int
    #: The number of lanes that `bits` was made from, or 0 if the bits were given as they are.
    length: int = 0


FULL_MASK = Mask(False, (1 << 128) - 1)


#: CTRL as the vendor's header resets it.
DEFAULT_CTRL = 1 << 60 | 1 << 3


class Lock(NamedTuple):
    """The last use of a mutex. It has a token once it is unlocked."""

    pipe: int
    token: Token | None
    site: Site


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
    #: For a CastDequant to 8 bits: a word with scale, offset and sign mode, or the tensor with 16 of them.
    deq_config: Any = None
    #: The bits of CTRL that neither `atomic` nor the core's rules hold.
    ctrl: int = DEFAULT_CTRL
    #: The fields of SetLoopModePara, by the pipe whose copies they repeat.
    loops: dict[int, tuple[int, ...]] = field(default_factory=dict)
    #: By mutex id: its last use, and for one that is taken the queue or pool that has it, if any.
    locks: dict[int, Lock] = field(default_factory=dict)
    mutex_owners: dict[int, str] = field(default_factory=dict)
    #: By flag id: each CrossCoreSetFlag that this core has yet to wait for.
    cross_core_flags: dict[int, list[tuple[Token, Site]]] = field(default_factory=dict)
    #: By pipe: the waits of single pipes for other cores that it has not acquired, as (pipe, instruction, past).
    waited: dict[int, list[tuple[int, int, Any]]] = field(default_factory=dict)
    #: The first store past the data cache that no DataSyncBarrier has followed, or 0.
    unfenced: int = 0
    #: What SetShapeInfo has attached, by buffer or tensor in GM, and address.
    shapes: dict[Any, dict[int, Any]] = field(default_factory=dict)
    #: The compare mask: its bytes, which of their bits are undefined, and where those came from.
    compare_mask: tuple[np.ndarray, np.ndarray, Origin | None] | None = None
    #: The scalar result of the last ReduceSum in its count form.
    accumulator: np.generic | Unknown | None = None
    #: How many records of each list the last MrgSort took.
    merged: tuple[Any, ...] | None = None
    #: The recorder of the vector function that is being called, if any.
    vector_function: Any = None
    #: AR: the bytes that Squeeze has counted.
    squeezed: int = 0
    #: Where "atomic", "counter" and "loop" mode were last turned on.
    set_at: dict[str, Site] = field(default_factory=dict)

    def set_mask(self, mask: Mask) -> None:
        """Keeps the usual value as the one object FULL_MASK, which the fast paths test for."""
        self.mask = FULL_MASK if mask.bits == FULL_MASK.bits and not mask.counter else mask
