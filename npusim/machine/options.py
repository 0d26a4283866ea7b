"""How one launch is simulated."""

import os
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from npusim.errors import InputError
from npusim.findings.log import checked_kind

_ORDERS = {"forward": "forward", "reverse": "reverse", "reversed": "reverse", "random": "random"}
_POISONS = {"nan": 0xFF, "zero": 0x00}


@dataclass(frozen=True)
class Options:
    """The options of a launch. Those up to `poison` can also be passed as keywords."""

    #: A chip's name, the path of its YAML, or a Soc.
    soc: Any = "ascend910b"
    #: The compiler's automatic synchronisation. None takes the operator's own setting, else on.
    auto_sync: bool | None = None
    #: Saturation mode instead of INF/NAN mode.
    saturate: bool = False
    #: Estimate the time.
    timing: bool = False
    #: For the time estimate: the inputs start in L2.
    warm_l2: bool = False
    #: "raise" stops at the first error; "report" carries on as the device would.
    on_fault: str = "raise"
    #: Kinds of finding that become notes.
    allow: Sequence[str] = ()
    #: Fields of the tiling data to replace.
    overrides: Mapping[str, Any] = field(default_factory=dict)
    #: "forward", "reverse", "random" (a fixed shuffle), or the cores to run first.
    core_order: str | Sequence[int] = "forward"
    #: The byte that undefined memory holds, or "nan" (0xFF, a NaN in every float type) or "zero".
    poison: int | str = 0xFF
    #: The instructions that one core may issue before it is taken to loop for ever.
    #: With None, it may go on for as long as each million instructions reach some new byte of GM.
    budget: int | None = None
    #: Run only the first and the last core. The checks that need every core are then off.
    edge_cores_only: bool = False
    #: What is kept for the report: "none", "summary" (the split and the UB map) or "steps" (one core's first
    #: instructions too). Calling an operator for its outputs alone keeps nothing.
    record: str = "steps"
    #: Instances of `npusim.machine.observer.Observer`, which are told what each core does.
    observers: Sequence[Any] = ()
    #: False turns off every cache and fast path of the machine. So does NPUSIM_CACHES=0 in the environment.
    caches: bool = field(default_factory=lambda: os.environ.get("NPUSIM_CACHES") != "0")

    def __post_init__(self) -> None:
        if self.on_fault not in ("raise", "report"):
            raise InputError(f"on_fault is 'raise' or 'report', not {self.on_fault!r}")
        if self.record not in ("none", "summary", "steps"):
            raise InputError(f"record is 'none', 'summary' or 'steps', not {self.record!r}")
        if not isinstance(self.overrides, Mapping):
            raise InputError(f"overrides maps tiling fields to values; got {self.overrides!r}")
        kinds = (self.allow,) if isinstance(self.allow, str) else self.allow
        object.__setattr__(self, "allow", tuple(map(checked_kind, kinds)))
        object.__setattr__(self, "core_order", _checked_order(self.core_order))
        object.__setattr__(self, "poison", _checked_poison(self.poison))

    def cores_in_order(self, block_dim: int) -> list[int]:
        """The cores to run, first to last."""
        cores = sorted({0, block_dim - 1}) if self.edge_cores_only else list(range(block_dim))
        if self.core_order == "reverse":
            cores.reverse()
        elif self.core_order == "random":
            random.Random(block_dim).shuffle(cores)
        elif not isinstance(self.core_order, str):
            rank = {core: place for place, core in enumerate(self.core_order)}
            cores.sort(key=lambda core: rank.get(core, len(self.core_order)))
        return cores


#: The options that are accepted as keywords, and that an attribute therefore cannot be called.
KEYWORDS = (
    *("soc", "auto_sync", "saturate", "timing", "warm_l2", "on_fault"),
    *("allow", "overrides", "core_order", "poison"),
)


def _checked_order(order: Any) -> str | tuple[int, ...]:
    try:
        if isinstance(order, str):
            return _ORDERS.get(order.lower()) or tuple(int(core) for core in order.split(","))
        return "forward" if order is None else tuple(int(core) for core in order)
    except (TypeError, ValueError):
        raise InputError(
            f"core order is forward, reverse, random or a list of cores, not {order!r}"
        ) from None


def _checked_poison(poison: Any) -> int:
    byte = 0xFF if poison is None else poison
    if isinstance(byte, str):
        try:
            byte = _POISONS[byte.lower()] if byte.lower() in _POISONS else int(byte, 0)
        except ValueError:
            byte = None
    if not isinstance(byte, Integral) or not 0 <= int(byte) <= 255:
        raise InputError(f"poison is a byte from 0 to 255, 'nan' or 'zero', not {poison!r}")
    return int(byte)
