"""A recording's walks as the plain data that the page's stepper shows."""

import os
from typing import Any

import numpy as np

from npusim.numerics.dtypes import finfo, is_float
from npusim.recording.data import SAMPLED_FIRST, SAMPLED_LAST, Access, Recording, Sample, Step, Walk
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


def stepper_data(recording: Recording, most_walks: int) -> dict[str, Any]:
    """If there is no room for every walk, the one with the fault comes first."""
    chosen = sorted(recording.walks, key=lambda walk: walk.fault is None)[:most_walks]
    chosen.sort(key=lambda walk: walk.core)
    files: dict[str, dict[str, Any]] = {}
    for file, line in sorted({step.place for walk in chosen for step in walk.steps}):
        text = recording.sources.get(file, [])
        entry = files.setdefault(file, {"index": len(files), "name": os.path.basename(file), "lines": {}})
        for number in range(max(1, line - _CONTEXT), min(len(text), line + _CONTEXT) + 1):
            entry["lines"][number] = shortened(text[number - 1].rstrip(), _LONGEST_LINE)
    walks = [_walk(walk, {file: entry["index"] for file, entry in files.items()}) for walk in chosen]
    return {"files": list(files.values()), "walks": walks}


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
        "number": step.number or None,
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
        old, new = (_elements(sample, size) for sample in (access.before, access.after))
        operand["changed"] = _with_gap([int(a != b) for a, b in zip(old, new, strict=True)], access, 0)
    return operand


def _elements(sample: Sample, size: int) -> list[bytes | None]:
    """The bytes of each element; None where any bit is undefined."""
    return [
        None if any(sample.undefined[at : at + size]) else sample.data[at : at + size]
        for at in range(0, len(sample.data) - size + 1, size)
    ]


def _values(sample: Sample, access: Access) -> list[str]:
    texts = [
        "?" if raw is None else _number(raw, access.dtype) for raw in _elements(sample, access.dtype.itemsize)
    ]
    return _with_gap(texts, access, "…")


def _with_gap(items: list[Any], access: Access, gap: Any) -> list[Any]:
    if access.elements <= SAMPLED_FIRST + SAMPLED_LAST:
        return items
    return [*items[:SAMPLED_FIRST], gap, *items[SAMPLED_FIRST:]]


def _number(raw: bytes, dtype: np.dtype) -> str:
    value = np.frombuffer(raw, dtype)[0]
    if is_float(dtype):
        return f"{float(value):.{min(finfo(dtype).precision + 1, 6)}g}"
    return str(value)
