"""A recording's walks as the plain data that the page's stepper shows."""

import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from npusim.numerics.dtypes import is_float
from npusim.recording.data import SAMPLED_FIRST, SAMPLED_LAST, Access, Sample, Step, Walk
from npusim.report import words
from npusim.report.svg import shortened

_CONTEXT = 9
_LONGEST_LINE = 200
_LONGEST_NAME = 60
_MOST_OPERANDS = 8

#: What a queue call does, without and with a flag from one pipe to another.
_QUEUE_CALLS = {
    "AllocTensor": ("Takes the next free buffer.", " {target} waits until {source} has finished with it."),
    "EnQue": ("Hands the buffer on.", " A flag tells {target} when {source} has filled it."),
    "DeQue": ("Takes the oldest buffer in the queue.", " {target} waits until {source} has filled it."),
    "FreeTensor": ("Gives the buffer back.", " A flag tells {target} when {source} has finished with it."),
}


def stepper_data(walks: Iterable[Walk], sources: Mapping[str, list[str]]) -> dict[str, Any]:
    chosen = sorted(walks, key=lambda walk: walk.core)
    files: dict[str, dict[str, Any]] = {}
    for file, line in sorted({step.place for walk in chosen for step in walk.steps}):
        text = sources.get(file, [])
        entry = files.setdefault(file, {"index": len(files), "name": os.path.basename(file), "lines": {}})
        for number in range(max(1, line - _CONTEXT), min(len(text), line + _CONTEXT) + 1):
            entry["lines"][number] = shortened(text[number - 1].rstrip(), _LONGEST_LINE)
    indices = {file: entry["index"] for file, entry in files.items()}
    return {"files": list(files.values()), "walks": [_walk(walk, indices) for walk in chosen]}


def _walk(walk: Walk, files: dict[str, int]) -> dict[str, Any]:
    regions = [
        {
            "name": shortened(r.name, _LONGEST_NAME),
            "number": r.number,
            "kind": words.kind_text(r),
            "size": r.size,
        }
        for r in walk.regions
    ]
    steps = [_step(step, walk, files) for step in walk.steps]
    return {"core": walk.core, "length": walk.length, "fault": walk.fault, "regions": regions, "steps": steps}


def _step(step: Step, walk: Walk, files: dict[str, int]) -> dict[str, Any]:
    """Empty entries are left out: there are many steps."""
    entries = {
        "kind": step.kind,
        "name": shortened(step.name, _LONGEST_NAME),
        "file": files[step.place[0]],
        "line": step.place[1],
        "position": step.position,
        "states": "".join(state[0] for state in step.states),
        "pipe": step.pipe,
        "detail": shortened(_detail(step, walk), 1500),
        "region": step.region,
        "operands": [_operand(access) for access in step.accesses[-_MOST_OPERANDS:]],
    }
    return {key: value for key, value in entries.items() if value not in (None, "", [])}


def _detail(step: Step, walk: Walk) -> str:
    if step.kind == "queue":
        plain, flag = _QUEUE_CALLS.get(step.name, ("", ""))
        source, _, target = step.detail.partition("_")
        return plain + (flag.format(source=source, target=target) if source != target else "")
    if step.kind == "place" and step.region is not None:
        region = walk.regions[step.region]
        return f"Places {region.size:,} B at UB address {region.address:,}."
    return f"With the scalar {step.detail}." if step.kind == "instruction" and step.detail else step.detail


def _operand(access: Access) -> dict[str, Any]:
    size = access.dtype.itemsize
    whole = access.start % size == 0 and access.end % size == 0
    span = (
        f"[{access.start // size}:{access.end // size}]" if whole else f" bytes {access.start}:{access.end}"
    )
    holder = shortened(access.holder, _LONGEST_NAME) if isinstance(access.holder, str) else access.holder
    operand: dict[str, Any] = {
        "writes": access.writes,
        "holder": holder,
        "span": span,
        "count": access.elements,
        "dtype": access.dtype.name,
    }
    if access.is_register:
        operand |= {"register": True, "span": ""}
    if access.before:
        operand["before"] = _values(access.before, access)
    if access.before and access.after:
        operand["after"] = _values(access.after, access)
    return operand


def _values(sample: Sample, access: Access) -> list[tuple[str, ...]]:
    """Each element's text and its bits in hexadecimal. One with any undefined bit has only the text `?`."""
    size = access.dtype.itemsize
    values = [
        ("?",) if any(sample.undefined[at : at + size]) else _value(sample.data[at : at + size], access.dtype)
        for at in range(0, len(sample.data) - size + 1, size)
    ]
    if access.elements > SAMPLED_FIRST + SAMPLED_LAST:
        values.insert(SAMPLED_FIRST, ("…",))
    return values


@lru_cache(maxsize=4096)  # what one step writes, the next ones read
def _value(raw: bytes, dtype: np.dtype) -> tuple[str, ...]:
    value, bits = np.frombuffer(raw, dtype)[0], raw[::-1].hex().upper()
    if is_float(dtype):
        return words.shortest(float(value), dtype), bits
    return f"0x{bits}" if dtype.names else str(int(value) if dtype.kind == "b" else value), bits
