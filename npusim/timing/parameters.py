"""The figures of the time model for one chip. configs/timing/ gives each with its grade and source."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from npusim.chips.soc import Soc
from npusim.errors import InputError

_POSITIVE = (
    *("issue_depth", "vector_issue_width", "bank_groups", "bank_bytes", "line_bytes"),
    *("load_bytes_per_cycle", "store_bytes_per_cycle", "hbm_tb_s", "l2_tb_s"),
)


@dataclass(frozen=True)
class Parameters:
    """Times are core cycles unless the name says otherwise."""

    launch_us: float
    launch_per_core_us: float
    wave_us: float
    prologue: float
    prologue_with_tpipe: float
    sync_all: float
    issue: float
    issue_depth: int
    queue_call: float
    scalar_access: float
    vector_start: float
    vector_start_with_tpipe: float
    vector_issue_width: float
    fused_library: bool
    cycles_per_repeat: Mapping[str, tuple[float, float]]
    bank_groups: int
    bank_bytes: int
    conflicts_by_address: bool
    load_bytes_per_cycle: float
    store_bytes_per_cycle: float
    hbm_tb_s: float
    l2_tb_s: float
    hbm_latency: float
    l2_latency: float
    store_latency: float
    least_copy: float
    line_bytes: int
    median_error: float
    worst_error: float
    resolution: float


def parameters_of(soc: Soc) -> Parameters:
    """The checked figures of a chip."""
    if not soc.timing:
        raise InputError(
            f"{soc.name} has no timing figures; to borrow a known chip's, add 'extends: ascend910b'"
        )
    values = {}
    for field in dataclasses.fields(Parameters):
        key = f"timing.{field.name} of {soc.name}"
        if field.name not in soc.timing:
            raise InputError(f"{key} is missing")
        value = values[field.name] = soc.timing[field.name]
        if field.name == "cycles_per_repeat":
            for kind, pair in value.items():
                if not (isinstance(pair, tuple) and len(pair) == 2 and all(map(_is_amount, pair))):
                    raise InputError(f"{key}: {kind} must be two numbers, for 16 and 32 bits, not {pair!r}")
        elif not _is_amount(value) or (field.name in _POSITIVE and not value):
            least = "above zero" if field.name in _POSITIVE else "of zero or more"
            raise InputError(f"{key} must be a number {least}, not {value!r}")
        elif field.type is int and not isinstance(value, int):
            raise InputError(f"{key} must be a whole number, not {value!r}")
    return Parameters(**values)


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < float("inf")
