"""What a core tells its observers, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Signal:
    """What one core tells others. One with `parts` fires when all of those have."""

    #: For each (core, pipe), the last instruction that happens before it.
    seen: dict[tuple[int, int], int]
    parts: Sequence["Signal"] = ()


class Sync(str):
    """The reason for a flag, as text. `call` is the user's call, if one raised it or waits for it."""

    call: str

    def __new__(cls, text: str, call: str = "") -> "Sync":
        reason = super().__new__(cls, text)
        reason.call = call
        return reason
