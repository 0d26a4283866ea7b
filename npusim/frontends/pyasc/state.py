"""What the front end keeps for one launch, and for one core."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from npusim.errors import InputError
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.device import Device
from npusim.machine.instruction import Instruction
from npusim.machine.observer import Interceptor

_KEY = "pyasc"


class LaunchState(Interceptor):
    """With `insert_sync` the compiler owns all ordering, so each instruction waits for the one before."""

    def __init__(self, insert_sync: bool) -> None:
        self.insert_sync = insert_sync
        #: By name, each device function as it was first called: itself, its constants, its argument types.
        self.compiled: dict[str, tuple[Any, dict[str, Any], dict[str, str]]] = {}

    def start_launch(self, device: Device) -> None:
        device.shared[_KEY], device.has_ac = self, False

    def after(self, core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        if self.insert_sync:
            core.barrier(None)


@dataclass
class CoreState:
    #: The storage of each LocalTensorAuto, by its chain of calls, its copy in unrolled code, and its size.
    automatic: dict[Any, Any] = field(default_factory=dict)
    #: How many copies of each chain of calls have run. Each round of a run-time loop runs the same ones.
    copies: Counter[Any] = field(default_factory=Counter)
    #: The element type of each UB address that get_phy_addr gave, which the compiler follows to its use.
    addressed: dict[int, Any] = field(default_factory=dict)
    #: The TPipe that LocalTensorAuto made, until the kernel asks for its own.
    implicit_pipe: Any = None


def launch_state() -> LaunchState:
    shared = current_core().device.shared
    if _KEY not in shared:
        raise InputError("a Python kernel cannot call pyasc code: give the jit function itself as the kernel")
    return shared[_KEY]


def core_state() -> CoreState:
    core = current_core()
    core.frontend = core.frontend or CoreState()
    return core.frontend
