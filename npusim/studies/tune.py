"""Ranks tilings of an operator by their estimated time."""

from __future__ import annotations

import copy
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from npusim.chips.soc import Soc
from npusim.errors import InputError
from npusim.findings.log import Finding
from npusim.host.interface import OperatorBase
from npusim.host.loading import load_operator
from npusim.host.operator import Operator
from npusim.host.run import Run
from npusim.machine.options import Options
from npusim.studies.workers import Workers
from npusim.timing.parameters import parameters_of

#: Instructions a core, so that a tiling that makes a loop endless is dropped.
BUDGET = 2_000_000
MOST_CANDIDATES = 1000

_CORE_SHARES = (1, 1 / 2, 1 / 4, 1 / 8)
_UB_SHARES = (1, 3 / 4, 1 / 2, 1 / 4)


@dataclass(frozen=True)
class Candidate:
    """One tiling, and how it fared."""

    #: The fields that were set, and what the tiling function was told of the chip in place of the truth.
    overrides: Mapping[str, Any] = field(default_factory=dict)
    told: Mapping[str, int] = field(default_factory=dict)
    #: As in `Run.to_dict`. For a chain, a list with one for each kernel.
    tiling: Any = None
    #: From 1. Candidates share a rank unless the model can tell them apart. None for one that was dropped.
    rank: int | None = None
    time_us: float | None = None
    bottleneck: str = ""
    explanation: str = ""
    #: Why it was dropped.
    reason: str = ""
    findings: tuple[Finding, ...] = ()

    @property
    def label(self) -> str:
        if self.overrides and not self.told:
            return " ".join(f"{name}={value}" for name, value in self.overrides.items())
        told = " ".join(f"{name}={value}" for name, value in self.told.items())
        return f"told {told}" if told else "its own"


@dataclass(frozen=True)
class Ranking:
    operator: str
    soc: str
    #: Fastest first.
    candidates: tuple[Candidate, ...]
    dropped: tuple[Candidate, ...]
    #: Times closer than this share are not told apart.
    resolution: float
    #: True if no values were computed, so that no result was compared.
    dry: bool
    caveat: str

    @property
    def ok(self) -> bool:
        return bool(self.candidates)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok} | dataclasses.asdict(self)


def tune(
    operator: Any,
    /,
    *inputs: Any,
    vary: Mapping[str, Iterable[Any]] | None = None,
    attrs: Mapping[str, Any] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **keywords: Any,
) -> Ranking:
    """Run several tilings on the same arguments as a call of `operator`, and rank those without an error.

    `vary` maps tiling fields to the values to try, in every combination. Without it, the candidates are the
    operator's own tilings when it is told of fewer cores or less UB. With arrays each result is compared with
    the golden one; with Specs the runs are dry. `attrs` is for an attribute whose name is taken here.
    """
    op = load_operator(operator)
    call = op.bind(inputs, {**(attrs or {}), **keywords})
    resolution = parameters_of(call.soc).resolution / 100
    options = dataclasses.replace(
        call.options, soc=call.soc, timing=True, record="none", budget=call.options.budget or BUDGET
    )
    trial = _Trial(op, {**call.tensors, **call.attrs}, options)
    wishes = _combinations(vary, options) if vary else trial.smaller_chips()
    outcomes: dict[int, tuple[Candidate, str]] = {}
    with Workers(jobs, scheduler) as workers:
        for (index, _), outcome in workers.map(trial, enumerate(wishes)):
            outcomes[index] = outcome
            if progress:
                progress(len(outcomes), len(wishes))
    tried = [outcomes[index][0] for index in sorted(outcomes)]
    caveat = next((outcomes[index][1] for index in sorted(outcomes) if outcomes[index][1]), "")
    ranked = _ranked([candidate for candidate in tried if not candidate.reason], resolution)
    dropped = tuple(candidate for candidate in tried if candidate.reason)
    return Ranking(op.name, call.soc.name, ranked, dropped, resolution, call.dry, caveat)


def _combinations(vary: Mapping[str, Iterable[Any]], options: Options) -> list[Candidate]:
    values = {}
    for name, given in vary.items():
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError(f"vary maps each field to a list of values; {name} has {given!r}")
        values[name] = list(dict.fromkeys(itertools.islice(given, MOST_CANDIDATES + 1)))
        if not values[name]:
            raise InputError(f"there is no value to try for {name}")
    if math.prod(map(len, values.values())) > MOST_CANDIDATES:
        raise InputError(f"these values make more than {MOST_CANDIDATES} tilings; try fewer")
    return [
        Candidate({**options.overrides, **dict(zip(values, row, strict=True))})
        for row in itertools.product(*values.values())
    ]


def _ranked(candidates: list[Candidate], resolution: float) -> tuple[Candidate, ...]:
    """A new rank starts only at a gap, so any two ranks differ by more than the resolution."""
    ranked: list[Candidate] = []
    rank, previous = 0, -math.inf
    for candidate in sorted(candidates, key=lambda candidate: candidate.time_us or 0.0):
        time_us = candidate.time_us or 0.0
        rank += time_us > previous * (1 + resolution)
        ranked.append(dataclasses.replace(candidate, rank=rank))
        previous = time_us
    return tuple(ranked)


@dataclass
class _Trial:
    """Runs candidates on one set of arguments."""

    op: OperatorBase
    arguments: dict[str, Any]
    options: Options

    def smaller_chips(self) -> list[Candidate]:
        """The operator's own tiling, and each other that it makes for a smaller chip."""
        soc, candidates, seen = self.options.soc, [], []
        for core_share, ub_share in itertools.product(_CORE_SHARES, _UB_SHARES):
            told = {"vector_cores": math.ceil(soc.vector_cores * core_share)} if core_share < 1 else {}
            if ub_share < 1:
                told["ub_size"] = int(soc.ub_size * ub_share) // soc.block_size * soc.block_size
            op, options = self._prepared(candidate := Candidate(self.options.overrides, told))
            try:
                tiling = repr(op.tile(**self.arguments, options=options))
            except Exception:
                if told:
                    continue  # it need not cope with a chip that does not exist
                return [candidate]  # running it tells why
            if tiling not in seen:
                seen.append(tiling)
                candidates.append(candidate)
        return candidates

    def __call__(self, job: tuple[int, Candidate]) -> tuple[Candidate, str]:
        """The candidate with its outcome, and the caveat of its estimate."""
        candidate = job[1]
        op, options = self._prepared(candidate)
        run = op.attempt(op.bind((), {**self.arguments, "options": options}))
        if error := run.exception:
            if not (hasattr(error, "core") and (candidate.told or candidate.overrides)):
                raise error
            return dataclasses.replace(candidate, reason=f"{type(error).__name__} in the kernel: {error}"), ""
        tiling = [step.to_dict()["tiling"] for step in run.steps] if run.steps else run.to_dict()["tiling"]
        candidate = dataclasses.replace(
            candidate, tiling=tiling, findings=tuple(run.findings), reason=_flaw(run)
        )
        if candidate.reason or not run.timeline:
            return (candidate if candidate.reason else dataclasses.replace(candidate, time_us=0.0)), ""
        timeline = run.timeline
        return dataclasses.replace(
            candidate, time_us=run.time_us, bottleneck=timeline.bottleneck, explanation=timeline.explanation
        ), timeline.caveat

    def _prepared(self, candidate: Candidate) -> tuple[Any, Options]:
        """The host code hears of the smaller chip. The kernel still runs on the real one, with all of its UB."""
        op, options = self.op, dataclasses.replace(self.options, overrides=candidate.overrides)
        if not candidate.told:
            return op, options
        told: dict[str, Any] = dict(candidate.told)
        smaller = dataclasses.replace(options.soc, **told)
        if not isinstance(op, Operator):  # a chain's steps take their chip from the options
            return op, dataclasses.replace(options, soc=smaller)
        misled = copy.copy(op)
        misled.tiling = partial(_tile_for, smaller, op.tiling)
        return misled, options


def _tile_for(soc: Soc, tiling: Callable[..., Any], ctx: Any) -> Any:
    return tiling(dataclasses.replace(ctx, soc=soc))


def _flaw(run: Run) -> str:
    """Why a run cannot be ranked, if it cannot."""
    flaws = [finding for finding in run.findings if finding.severity == "error"]
    if not flaws and run.timeline and not run.timeline.complete:
        flaws = [finding for finding in run.findings if finding.kind == "unchecked"][-1:] or run.findings[-1:]
    for flaw in flaws:
        return f"{flaw.kind}: {flaw.message.splitlines()[0]}" + (f" ({flaw.place})" if flaw.place else "")
    return ""
