"""What a search has covered, and what the tiling wastes."""

import math
from collections import Counter
from dataclasses import dataclass, field

from npusim.host.spec import each
from npusim.studies.check.broadcasting import describe
from npusim.studies.check.case import Mode, Target
from npusim.studies.check.effects import leaves_visible
from npusim.studies.check.trial import Outcome
from npusim.studies.spelling import literal

#: Below this many bytes a core, leaving cores idle may well be faster, and is not called waste.
WORTH_A_CORE = 64 << 10


@dataclass
class Coverage:
    """Of one chip and dtype."""

    soc: str
    dtype: str
    #: Cases that ran with data, dry on every core, and dry on the first and last core only.
    with_data: int = 0
    dry: int = 0
    edge_cores_only: int = 0
    #: Of all those, the ones in which a long core was stopped early, or a dry run met a branch on a value.
    cut_short: int = 0
    blind: int = 0
    #: Those in which an error may have hidden another, and those whose result had no finite element.
    spoiled: int = 0
    not_finite: int = 0
    #: Cases by key and template.
    variants: dict[str, int] = field(default_factory=Counter)
    attrs: list[str] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)
    tails: list[str] = field(default_factory=list)
    broadcasts: list[str] = field(default_factory=list)
    structures: list[str] = field(default_factory=list)
    #: The most tiles that one core ran to their end, and the most of those in a case with data.
    tiles_per_core: int = 0
    tiles_with_data: int = 0
    cores: int = 0
    #: The elements of the largest input: of any case, of one on every core, and of one with data.
    largest: int = 0
    largest_on_every_core: int = 0
    largest_with_data: int = 0


@dataclass
class Waste:
    """Of one chip and dtype: the worst case of each kind, among those large enough to keep every core busy."""

    soc: str
    dtype: str
    cores: int
    ub_size: int
    #: The most UB that any case used.
    ub_used: int = 0
    #: None, here and for the imbalance, where no case was large enough to tell.
    idle_cores: int | None = None
    idle_shape: tuple[int, ...] | None = None
    #: The bytes that the busiest core moves, over the mean.
    imbalance: float | None = None
    imbalance_shape: tuple[int, ...] | None = None


def coverage_of(target: Target, outcomes: list[Outcome]) -> Coverage:
    result = Coverage(target.soc_name, target.dtype)
    for outcome in outcomes:
        seen, mode, shape = outcome.seen, outcome.case.mode, outcome.case.first_shape
        size = max(map(math.prod, outcome.case.all_shapes), default=0)
        complete = not (seen.stopped_early or seen.skipped_cores or outcome.blind) and outcome.passed
        result.with_data += mode.has_data
        result.edge_cores_only += mode is Mode.EDGE_CORES and seen.skipped_cores
        result.cut_short += seen.stopped_early
        result.blind += outcome.blind
        result.spoiled += not leaves_visible([e for e in outcome.errors if e.kind != "mismatch"], "mismatch")
        result.not_finite += bool(outcome.not_finite)
        for variant in dict.fromkeys(outcome.plan.variants):
            result.variants[variant] += 1
        attrs = " ".join(f"{name}={literal(value)}" for name, value in outcome.case.family.attrs.items())
        result.attrs += [attrs] if attrs and attrs not in result.attrs else []
        result.ranks = sorted({*result.ranks, len(shape)})
        result.tails = sorted({*result.tails, *seen.tails})
        result.cores = max(result.cores, outcome.plan.cores)
        result.tiles_per_core = max(result.tiles_per_core, seen.tiles)
        result.largest = max(result.largest, size)
        if complete:
            result.largest_on_every_core = max(result.largest_on_every_core, size)
        if complete and mode.has_data:
            result.tiles_with_data = max(result.tiles_with_data, seen.tiles)
            result.largest_with_data = max(result.largest_with_data, size)
    result.dry = len(outcomes) - result.with_data - result.edge_cores_only
    result.variants = dict(result.variants)
    patterns = {repr(item.case.family.pattern): item.case.family.pattern for item in outcomes}
    result.broadcasts = list(dict.fromkeys(filter(None, map(describe, patterns.values()))))
    result.structures = list(dict.fromkeys(filter(None, (item.case.structure for item in outcomes))))
    return result


def waste_of(target: Target, outcomes: list[Outcome]) -> Waste:
    soc = target.soc
    result = Waste(target.soc_name, target.dtype, soc.vector_cores, soc.ub_size)
    for outcome in sorted((item for item in outcomes if item.passed), key=lambda item: item.case.order):
        seen = outcome.seen
        result.ub_used = max(result.ub_used, seen.ub_used)
        nbytes = sum(spec.nbytes for value in outcome.case.specs(target.row).values() for spec in each(value))
        # Of a chain that was stopped early, it is not known which kernel does the most.
        unknown = seen.stopped_early and len(outcome.plan.variants) > 1
        if unknown or nbytes < WORTH_A_CORE * soc.vector_cores:
            continue
        result.idle_cores = result.idle_cores or 0
        if seen.cores and soc.vector_cores - seen.cores > (result.idle_cores or 0):
            result.idle_cores, result.idle_shape = soc.vector_cores - seen.cores, outcome.case.first_shape
        if round(seen.imbalance, 2) > (result.imbalance or 0) and not seen.stopped_early:
            result.imbalance, result.imbalance_shape = round(seen.imbalance, 2), outcome.case.first_shape
    return result
