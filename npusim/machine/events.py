"""What a core tells its observers, as plain data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields

from mypy_extensions import mypyc_attr

Listeners = tuple[Callable[..., None], ...]


@dataclass
class Hooks:
    """Who listens to each hook of `Observer`."""

    start_launch: Listeners
    end_launch: Listeners
    start_core: Listeners
    end_core: Listeners
    before: Listeners
    after: Listeners
    gm_access: Listeners
    signal: Listeners
    wait: Listeners
    barrier: Listeners
    queue: Listeners
    sync_all: Listeners
    signal_cores: Listeners
    wait_cores: Listeners

    #: Whether anybody listens to single instructions or queue calls.
    busy: bool = field(init=False, default=False)

    def __post_init__(self) -> None:
        self.busy = any((self.gm_access, self.before, self.after, self.signal, self.wait, self.queue))


HOOKS = tuple(hook.name for hook in fields(Hooks) if hook.init)


@dataclass(frozen=True, eq=False)
class Signal:
    """What one core tells others. One with `parts` fires when all of those have."""

    #: For each (core, pipe), the last instruction that happens before it.
    seen: dict[tuple[int, int], int]
    parts: Sequence["Signal"] = ()


@mypyc_attr(native_class=False)
class Sync(str):
    """The reason for a flag, as text. `call` is the user's call, if one raised it or waits for it."""

    call: str

    def __new__(cls, text: str, call: str = "") -> "Sync":
        reason = super().__new__(cls, text)
        reason.call = call
        return reason
