"""The hooks from which timelines, reports and error blame are built."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from npusim.machine.core import Core
    from npusim.machine.device import Device
    from npusim.machine.instruction import Instruction
    from npusim.machine.memory.local import Buffer
    from npusim.machine.ordering.pipes import Token


class Observer:
    """Is told what each core does, in program order. Override what you need.

    `core.site()` is the user's line. Instructions are reused and a GM operand moves between calls,
    and a core's UB is handed to the next core, so copy whatever you want to keep.
    """

    def start_launch(self, device: Device) -> None: ...

    def end_launch(self, device: Device) -> None:
        """Comes after a fault too."""

    def start_core(self, core: Core) -> None: ...

    def end_core(self, core: Core) -> None:
        """Comes after a fault too, while the core's UB still holds its bytes."""

    def before(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        """The instruction has passed its checks, and its destination is still unchanged."""

    def after(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None: ...

    def signal(self, core: Core, pipe: int, token: Token, label: str) -> None:
        """`token` fires once all earlier work on `pipe` has finished."""

    def wait(self, core: Core, pipe: int, token: Token, label: str) -> None:
        """Later work on `pipe` waits for `token`, the very object that `signal` was given."""

    def barrier(self, core: Core, pipe: int | None) -> None:
        """A PipeBarrier; None is PIPE_ALL."""

    def queue(self, core: Core, call: str, buffer: Buffer) -> None:
        """AllocTensor, EnQue, DeQue or FreeTensor has changed the state of `buffer`."""

    def sync_all(self, core: Core) -> None:
        """The core has reached a barrier across cores."""
