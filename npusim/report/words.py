"""The sentences and figures that the terminal and the HTML report share."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from itertools import groupby
from typing import Any

import numpy as np

from npusim.host.run import Run
from npusim.numerics.casts import round_to
from npusim.numerics.measures import Accuracy
from npusim.recording.data import Region, Share, Split

_LONGEST_VALUE = 200


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(estimate: float) -> str:
    """Three digits: an estimate is good for no more."""
    value = float(f"{estimate:.3g}")
    return f"{value:,.0f}" if value >= 100 else f"{value:g}"


def shortest(value: float, dtype: np.dtype) -> str:
    """The shortest text that gives `value` again in the float type `dtype`."""
    if not math.isfinite(value):
        return str(value)
    near = np.array([float(f"{value:.{digits}e}") for digits in range(17)])
    fewest = float(near[round_to(near, dtype).astype(np.float64) == value][0])
    # 1020 would do for bfloat16's 1024, but is no shorter.
    return min((repr(number).removesuffix(".0") for number in (value, fewest)), key=len)


def place_text(file: str | None, line: int | None) -> str:
    return f"{os.path.basename(file)}:{line}" if file else ""


def value_text(value: Any) -> str:
    """A tiling field, template argument or attribute, as its author would write it."""
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, type):
        return value.__name__
    text = " ".join(str(value.tolist() if isinstance(value, np.ndarray) else value).split())
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def settings(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}={value_text(value)}" for name, value in values.items()]


def tensor_text(tensor: Any) -> str:
    if isinstance(tensor, list):
        shown = ", ".join(map(tensor_text, tensor[:6]))
        return f"list of {len(tensor)}: {shown}{', ...' if len(tensor) > 6 else ''}"
    return "absent" if tensor is None else f"{tensor.dtype}{list(tensor.shape)}"


def tensors(run: Run) -> list[tuple[str, str, str]]:
    """(name, dtype and shape, role or origin) for each tensor."""
    rows = [(name, tensor_text(spec), run.origins.get(name, "")) for name, spec in run.inputs.items()]
    return rows + [
        (name, tensor_text(out), "output") for name, out in run.outputs.items() if name not in run.inputs
    ]


def launch_text(run: Run) -> str:
    assert run.tiling is not None
    tiling, cores = run.tiling, run.soc.vector_cores
    rounds = f" ({-(-tiling.block_dim // cores)} rounds)" if tiling.block_dim > cores else ""
    workspace = f", workspace {tiling.workspace_size:,} B" if tiling.workspace_size else ""
    return f"block_dim {tiling.block_dim} on {counted(cores, 'core')}{rounds}, key {tiling.key}{workspace}"


def lengths(share: Share, split: Split) -> list[tuple[str, int, bool]]:
    """(the elements of a tile, how many such, whether it is a tail), in order of first appearance."""
    counts: Counter[tuple[int, int]] = Counter()
    for tiles in share.tiles:
        counts[tiles.bursts, tiles.length] += tiles.count
    return [
        (
            f"{f'{bursts:,} rows of ' if bursts > 1 else ''}{elements(length, split)}",
            count,
            bursts * length < split.full,
        )
        for (bursts, length), count in counts.items()
    ]


def elements(nbytes: int, split: Split) -> str:
    size = split.dtype.itemsize
    return f"{nbytes:,} B" if split.untyped or nbytes % size else f"{nbytes // size:,}"


def amount(nbytes: int, split: Split) -> str:
    """As `elements`, with the unit spelt out."""
    text = elements(nbytes, split)
    return text if text.endswith("B") else f"{text} element{'s' * (text != '1')}"


def share_text(share: Share, split: Split) -> str:
    """`10,496 elements in 2 tiles: 7,008 + 3,488 (tail)`."""
    text = f"{amount(share.nbytes, split)} in {counted(share.accesses, 'tile')}"
    if share.accesses == 1 and share.tiles and share.tiles[0].bursts == 1:
        return text
    parts = [
        f"{f'{count:,} x ' if count > 1 else ''}{size}{' (tail)' if tail else ''}"
        for size, count, tail in lengths(share, split)
    ]
    more = ["..."] if len(parts) > 4 or share.cut else []
    return f"{text}: {' + '.join(parts[:4] + more)}" if parts else text


def core_groups(split: Split) -> list[tuple[str, str, Share]]:
    """(cores, what each of them moves, the first one's share), with like cores together."""
    groups: dict[str, list[int]] = {}
    for core, share in split.shares.items():
        groups.setdefault(share_text(share, split), []).append(core)
    return [(cores_text(cores), text, split.shares[cores[0]]) for text, cores in groups.items()]


def cores_text(cores: Sequence[int]) -> str:
    """`cores 0-46`, `core 47`."""
    runs = [[core for _, core in run] for _, run in groupby(enumerate(cores), lambda pair: pair[1] - pair[0])]
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"core{'s' if len(cores) > 1 else ''} {', '.join(parts[:3])}{', ...' if len(parts) > 3 else ''}"


def like_splits(splits: Iterable[Split]) -> list[tuple[str, Split]]:
    """Tensors that are cut alike share an entry: (`loads x, dy; stores dx`, one of them, a stored one if any)."""
    groups: dict[Any, list[Split]] = {}
    for split in splits:
        groups.setdefault(_pattern(split), []).append(split)
    entries = []
    for group in groups.values():
        loads, stores = (", ".join(s.name for s in group if s.stores == stored) for stored in (False, True))
        title = "; ".join(
            f"{verb} {names}" for verb, names in (("loads", loads), ("stores", stores)) if names
        )
        entries.append((title, max(group, key=lambda split: split.stores)))
    return entries


def _pattern(split: Split) -> tuple[Any, ...]:
    """All that tells one split from another, counted in elements."""
    size = split.dtype.itemsize

    def of(share: Share) -> tuple[Any, ...]:
        runs = ((t.start / size, t.length / size, t.step / size, t.bursts, t.count) for t in share.tiles)
        return (share.accesses, share.nbytes / size, *runs)

    return (split.nbytes / size, *((core, of(share)) for core, share in split.shares.items()))


def buffer_groups(regions: Iterable[Region]) -> list[list[Region]]:
    """The buffers of each queue or TBuf. One that is placed again at the same address comes once."""
    groups: dict[Any, dict[int, Region]] = {}
    for region in regions:
        first = region.address - (region.number or 0) * region.size
        groups.setdefault((region.name, first, region.size), {}).setdefault(region.address, region)
    return [list(group.values()) for group in groups.values()]


def size_text(group: Sequence[Region]) -> str:
    return f"{f'{len(group)} x ' if len(group) > 1 else ''}{group[0].size:,} B"


def kind_text(region: Region) -> str:
    kinds = {"queue": "queue", "tbuf": "TBuf", "placed": "tensor"}
    return f"{region.position} {kinds[region.kind]}".strip() if region.kind in kinds else "scratch"


def ub_text(regions: Iterable[Region], capacity: int) -> str:
    taken = reached = 0
    for region in sorted((r for r in regions if r.kind != "stack"), key=lambda region: region.address):
        end = region.address + region.size
        taken += max(0, end - max(reached, region.address))
        reached = max(reached, end)
    rest = f"{capacity - taken:,} B free" if taken <= capacity else f"{taken - capacity:,} B too many"
    return f"{taken:,} of {capacity:,} B ({taken / capacity:.1%}), {rest}"


def error_figures(accuracy: Accuracy) -> list[str]:
    """MERE and MARE as the verdict judged them, and the largest distance."""
    mere, mare = _without_left_out(accuracy) or (accuracy.mere, accuracy.mare)
    return [f"MERE {mere:.2e}", f"MARE {mare:.2e}", f"max {accuracy.max_ulp:,} ULP"]


def _without_left_out(accuracy: Accuracy) -> tuple[float, float] | None:
    mere, mare = accuracy.judged_mere, accuracy.judged_mare
    return (mere, mare) if accuracy.left_out and mere is not None and mare is not None else None


def accuracy_notes(accuracy: Accuracy) -> list[str]:
    notes = [f"{percent(accuracy.correctly_rounded)} correctly rounded; standard: {accuracy.standard}"]
    if accuracy.non_finite == accuracy.count > 0:
        return ["every element is infinite or NaN, as in the golden result, so no precision was tested"]
    if accuracy.non_finite:
        notes.append(
            f"infinite or NaN as in the golden result, and counted as exact: {accuracy.non_finite:,}"
        )
    if accuracy.outliers and accuracy.ok:
        notes.append(f"passed with {counted(accuracy.outliers, 'outlier')}")
    if accuracy.left_out:
        notes.append(
            f"the verdict left out {counted(accuracy.left_out, 'element')} outside the dtype's normal range "
            "and within 1 ULP"
        )
    if _without_left_out(accuracy):
        notes.append(f"with those counted in, MERE is {accuracy.mere:.2e} and MARE is {accuracy.mare:.2e}")
    return notes


def percent(share: float) -> str:
    """Never 100% for less than all, nor 0% for more than none."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def passes(run: Run, strict: bool) -> bool:
    return run.ok and not (strict and any(finding.severity == "warning" for finding in run.findings))


def verdict(run: Run, strict: bool = False) -> tuple[bool, str]:
    """Whether the run passed, and what that rests on."""
    counts = Counter(finding.severity for finding in run.findings)
    parts = [
        counted(counts[severity], severity) for severity in ("error", "warning", "note") if counts[severity]
    ]
    passed = passes(run, strict)
    parts = [", ".join(parts) or "no findings"]
    if run.ok and not passed:
        parts.append("--strict fails a warning")
    if not run.complete:
        stopped = run.faulted and run.options.on_fault == "raise"
        parts.append("the run stopped at the first error" if stopped else "part of the kernel went unchecked")
    if run.ok and run.dry:
        parts.append("a dry run checks no values")
    elif (
        run.ok
        and run.accuracy
        and all(found.non_finite == found.count > 0 for found in run.accuracy.values())
    ):
        parts.append("no finite value to compare with the golden result")
    elif run.ok and run.accuracy and all(accuracy.ok for accuracy in run.accuracy.values()):
        parts.append("agrees with the golden result")
    elif run.ok and not run.accuracy and not run.expected:
        parts.append("values were not compared with a golden result")
    return passed, "; ".join(parts)
