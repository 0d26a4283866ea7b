"""The addresses that C++ has for the tensors of a launch.

Each tensor has a stretch of addresses to itself and lies in the middle of it, so that a pointer says which
tensor it came from even when it is far out of bounds. No memory stands behind these addresses.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

import numpy as np

from npusim.ascendc.runtime.system import ListTensorDesc
from npusim.ascendc.types.tensors import GlobalTensor
from npusim.frontends.cpp.wire import GM_START, UB_START
from npusim.machine.memory.allocations import Allocation
from npusim.numerics.dtypes import U8

#: Zeros after a block of real memory, for a kernel whose tiling struct is longer than the host's.
_SLACK = 1 << 16


class GmPointers:
    def __init__(self, allocations: Sequence[Allocation]) -> None:
        self.allocations = list(allocations)
        self._shift = ((UB_START - GM_START) // max(8, len(allocations))).bit_length() - 1
        self._places = {allocation: place for place, allocation in enumerate(allocations)}
        #: What the kernel reads directly, such as tiling data: real memory, by its address.
        self._blocks: dict[int, tuple[ctypes.Array[ctypes.c_char], Allocation]] = {}

    def start_of(self, allocation: Allocation) -> int:
        if allocation not in self._places:
            return next(start for start, (_, block) in self._blocks.items() if block is allocation)
        return GM_START + (2 * self._places[allocation] + 1 << self._shift - 1)

    def address_of(self, tensor: GlobalTensor) -> int:
        return self.start_of(tensor.allocation) + tensor.address

    def find(self, address: int) -> tuple[Allocation, int] | None:
        """The tensor that a pointer came from, and its start."""
        place = address - GM_START >> self._shift
        if 0 <= place < len(self.allocations):
            return self.allocations[place], GM_START + (2 * place + 1 << self._shift - 1)
        blocks = self._blocks.items()
        return next(
            ((block, start) for start, (_, block) in blocks if 0 <= address - start < block.size + _SLACK),
            None,
        )

    def place_bytes(self, name: str, content: bytes) -> int:
        memory = ctypes.create_string_buffer(content, len(content) + _SLACK)
        array = np.frombuffer(content + bytes(-len(content) % 32), U8)
        self._blocks[ctypes.addressof(memory)] = memory, Allocation(name, "input", U8, array.shape, array)
        return ctypes.addressof(memory)

    def place_list(self, name: str, tensors: ListTensorDesc) -> int:
        """A tensor list as the device has it, which include/kernel/npusim_lists.h reads."""
        words = [0]
        for shape in (tensor.allocation.shape for tensor in tensors):
            words += [len(shape) | len(tensors) << 32, *(shape or [1])]
        words[0] = 8 * len(words)
        return self.place_bytes(name, np.array([*words, *map(self.address_of, tensors)], np.uint64).tobytes())
