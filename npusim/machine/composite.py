"""An instruction that has steps of its own, as a vector function does. Observers may look inside it."""

from typing import NamedTuple

import numpy as np

from npusim.findings.sites import Site
from npusim.machine.instruction import Instruction
from npusim.machine.memory.buffers import Buffer


class RegisterValue(NamedTuple):
    """A register or a mask that a step reads or writes."""

    role: str
    writes: bool
    dtype: np.dtype
    #: The lanes, and their undefined bits. Both are None in a dry run.
    values: np.ndarray | None
    undefined: np.ndarray | None
    lanes: int
    is_mask: bool


class InnerStep(NamedTuple):
    name: str
    site: Site
    #: Its place among the steps of the instruction, from 1, and how many those are.
    position: int
    total: int
    registers: tuple[RegisterValue, ...]
    #: For a load or a store: the buffer, and the bytes of UB from the first that it touches to the last.
    buffer: Buffer | None = None
    span: tuple[int, int] = (0, 0)
    stores: bool = False


class Composite(Instruction):
    __slots__ = ()

    #: Whether an error will be reported at one of its steps.
    faulty: bool

    def inner_steps(self, most: int) -> list[InnerStep]:
        """Its first `most` steps, and as many up to its first fault. Ask before it has run."""
        raise NotImplementedError
