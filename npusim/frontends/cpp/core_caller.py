"""Serves one core's C++ kernel: its tensors, raw pointers and scalars."""

from __future__ import annotations

import linecache
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from npusim import ascendc
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor
from npusim.findings.log import SEVERITY
from npusim.frontends.cpp.caller import Caller
from npusim.frontends.cpp.launch_state import LaunchState
from npusim.frontends.cpp.wire import GM_START, UB_END, UB_START, Channel
from npusim.machine.core import Core
from npusim.machine.memory.buffers import Buffer
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.dtypes import U8, UNSIGNED, is_float

_MOST_KEPT = 1024
_HOLDER = re.compile(r"InitBuf(?:fer|Pool)\s*\(\s*(?:this\s*->\s*|\*)?((?:[^,()]|\([^()]*\))+?)\s*,")
_AFTER_A_GUESS = tuple(
    (kind, "it follows from an integer that the dry run had to guess")
    for kind in SEVERITY
    if kind != "unchecked"
)


class CoreCaller(Caller):
    def __init__(self, core: Core, channel: Channel, launch: LaunchState) -> None:
        super().__init__(core, channel, launch.image.lines)
        self.core, self.launch, self.pointers = core, launch, launch.pointers
        #: By the number that a C++ LocalTensor holds.
        self.buffers: list[Buffer | None] = [None]
        self._numbers: dict[Buffer, int] = {}
        #: By their dtype's name and slots.
        self.tensors: dict[tuple[Any, ...], LocalTensor | GlobalTensor] = {}
        self._scopes: list[Any] = []

    def serve(self, *arguments: Any, **keywords: Any) -> None:
        try:
            super().serve(*arguments, **keywords)
        finally:  # after a fault C++ runs no destructor
            while self._scopes:
                self._scopes.pop().__exit__(RuntimeError, None, None)

    def progress(self) -> int:
        return self.core.issued

    # Tensors and pointers

    def keep(self, key: tuple[Any, ...], tensor: LocalTensor | GlobalTensor) -> LocalTensor | GlobalTensor:
        if len(self.tensors) > _MOST_KEPT:
            self.tensors.clear()
        self.tensors[key] = tensor
        return tensor

    def no_buffer(self) -> Buffer:
        return LocalTensor(U8, name="a LocalTensor that was never assigned").buffer

    def put_local(self, word: int, tensor: LocalTensor) -> None:
        words, buffer = self.words, tensor.buffer
        words[word] = self._numbers.get(buffer) or self._number(buffer)
        words[word + 1], words[word + 2] = tensor.address % 2**64, tensor.nbytes % 2**64

    def _number(self, buffer: Buffer) -> int:
        if buffer not in self._numbers:
            self._numbers[buffer] = len(self.buffers)
            self.buffers.append(buffer)
        return self._numbers[buffer]

    def global_tensor(self, dtype: np.dtype, address: int, end: int) -> GlobalTensor:
        found = self.pointers.find(address)
        if found is None:
            if address >= GM_START:
                self.core.fail("out-of-bounds", "this address lies in none of the kernel's tensors")
            return GlobalTensor(dtype)
        allocation, start = found
        return GlobalTensor.over(allocation, dtype, address - start, end - start if end else None)

    def put_global(self, word: int, tensor: GlobalTensor) -> None:
        start = self.pointers.start_of(tensor.allocation)
        self.words[word] = start + tensor.address
        self.words[word + 1] = 0 if tensor.limit is None else start + tensor.limit

    def pointer(self, dtype: np.dtype | None, address: int) -> Any:
        if UB_START <= address < UB_END:
            tensor = self._in_ub(dtype or U8, address)
            return ascendc.ubuf.into(tensor.buffer, tensor.dtype, tensor.address)
        return self.global_tensor(dtype or U8, address, 0) if address else None

    def put_pointer(self, word: int, value: Any) -> None:
        if value is None or isinstance(value, GlobalTensor):
            self.words[word] = 0 if value is None else self.pointers.address_of(value)
        else:
            self.words[word] = UB_START + (self._number(value.buffer) << 32) + value.address

    def integer(self, value: int) -> int:
        number, address = divmod(value - UB_START, 2**32)
        return address if number < len(self.buffers) and address <= self.core.ub.size else value

    def _in_ub(self, dtype: np.dtype, pointer: int) -> LocalTensor:
        number, address = divmod(pointer - UB_START + 2**31, 2**32)
        address -= 2**31
        buffer = self.buffers[number] if number < len(self.buffers) else None
        if buffer is None:
            holders = (known for known in self.core.ub.buffers[::-1] if known.address <= address < known.end)
            buffer = next(holders, None) or self.core.fail(
                "out-of-bounds", "this pointer lies in no buffer of UB"
            )
        return LocalTensor.over(buffer, dtype, address, max(0, buffer.end - address))

    def _elements(self, offset: int, size: int) -> LocalTensor | GlobalTensor:
        """What a raw access of `size` bytes goes through: the widest elements that make it up."""
        address = GM_START + offset
        dtype = UNSIGNED[next(width for width in (8, 4, 2, 1) if size % width == 0)]
        if address >= UB_START:
            return self._in_ub(dtype, address)
        tensor = self.global_tensor(dtype, address, 0)
        own = tensor.allocation.dtype
        return tensor.ReinterpretCast(own) if is_float(own) and size % own.itemsize == 0 else tensor

    def on_load(self, offset: int, size: int) -> bytes:
        tensor = self._elements(offset, size)
        get = ascendc.ubuf(tensor.dtype, tensor).__getitem__ if self._in_function(tensor) else tensor.GetValue
        values = (self.known(get(index), tensor.dtype) for index in range(size // tensor.dtype.itemsize))
        return b"".join(np.asarray(value, tensor.dtype).tobytes() for value in values)

    def on_store(self, offset: int, content: bytes) -> None:
        tensor = self._elements(offset, len(content))
        put = ascendc.ubuf(tensor.dtype, tensor).__setitem__ if self._in_function(tensor) else tensor.SetValue
        for index, value in enumerate(np.frombuffer(content, tensor.dtype)):
            put(index, value)

    def _in_function(self, tensor: LocalTensor | GlobalTensor) -> bool:
        """Whether an access to it is a step of a vector function."""
        return isinstance(tensor, LocalTensor) and self.core.registers.vector_function is not None

    def on_stray(self, address: int, size: int) -> NoReturn:
        if address < 1 << 16:
            self.crash("a null pointer was used")
        if self.pointers.find(address):
            self.core.fail(
                "out-of-bounds", "a store to the tiling data or a tensor list, which a kernel only reads"
            )
        self.crash(
            f"a store of {size} B goes to memory that is not the kernel's\nits pointer is stray, or was never set"
        )

    def on_outside(self, what: str, index: int, count: int) -> NoReturn:
        self.core.fail(
            "out-of-bounds", f"{what} {index} of a tensor list is asked for, but there are {count}"
        )

    def on_unmapped(self) -> NoReturn:
        self.core.fail(
            "not-modelled", "this system has no room at the addresses of raw pointers: the gap is ours"
        )

    # Scalars

    def known(self, value: Any, dtype: np.dtype | None = None) -> Any:
        if type(value) is bool:  # an answer about a queue, never a value from memory
            return value
        self.has_read = True
        if type(value) is not Unknown:
            return value
        if value.value is not None:
            return self.launch.undefined_scalar(self.core, value)
        self.core.report(
            "unchecked", "a dry run has no value to read here, and went on with 1: other branches did not run"
        )
        if dtype is None or not is_float(dtype):  # it may be a count or an index
            self.core.waivers, self.core.device.partial = _AFTER_A_GUESS, True
        return 1

    def on_parameter(self, place: int, count: int, kind: str, size: int) -> bytes:
        return self.launch.parameter(place, count, kind, size)

    # Calls that need more than their arguments

    def named(self, function: Callable[..., Any], pool: Any, holder: Any, *rest: Any) -> Any:
        """InitBuffer, whose line gives the queue or TBuf its name."""
        if not getattr(holder, "name", True) and (match := _HOLDER.search(self._statement())):
            holder.name = " ".join(match[1].split())
        return function(pool, holder, *rest)

    def _statement(self) -> str:
        site = self.core.site()
        return linecache.getline(site.file, site.line) + linecache.getline(site.file, site.line + 1)

    def loud(self, function: Callable[..., Any], *arguments: Any) -> None:
        """A call that prints. A rerun of the kernel does not print again."""
        if not self.launch.is_rerun:
            function(*arguments)

    def on_flag(self, raises: bool, source: Any, target: Any, number: int) -> None:
        """set_flag and wait_flag, which name their pipes one by one."""
        name = "_".join(pipe.name.removeprefix("PIPE_") for pipe in (source, target))
        if name not in ascendc.HardEvent.__members__:
            self.core.fail("unsupported", f"there is no event from {source.name} to {target.name}")
        (ascendc.SetFlag if raises else ascendc.WaitFlag)(ascendc.HardEvent[name], number)

    @cached_property
    def register_file(self) -> Any:
        from npusim.frontends.cpp.register_file import RegisterFile

        return RegisterFile(self.core)

    def on_assign(self, target: Any, source: Any) -> None:
        self.register_file.assign(target, source)

    def on_enter(self, name: str) -> None:
        self._scopes.append(getattr(ascendc, name)())
        self._scopes[-1].__enter__()

    def on_leave(self) -> None:
        self._scopes.pop().__exit__(None, None, None)
