"""`npusim.precision`: settles what to compare, hands out the work, and gathers the results."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.host.catalog import list_operators
from npusim.host.interface import OperatorBase, Row
from npusim.host.simulate import options_from
from npusim.host.spec import as_tensor, each, mapped
from npusim.machine.options import Options
from npusim.studies.precision import shapes, variants
from npusim.studies.precision.blame import blame_variant
from npusim.studies.precision.instructions import is_instruction
from npusim.studies.precision.plot import draw
from npusim.studies.precision.results import (
    FAIL,
    FAULT,
    NOT_MODELLED,
    OVERFLOW,
    PASS,
    REJECTED,
    UNSUPPORTED,
    Figures,
    Measurements,
    Result,
)
from npusim.studies.precision.rivals import Rivals
from npusim.studies.precision.samples import Range, Samples
from npusim.studies.precision.sweep import Sweep
from npusim.studies.precision.table import lines
from npusim.studies.precision.trial import Setup, Trial, run_piece
from npusim.studies.workers import Workers


class Study(Measurements):
    """The result of `precision`. Prints as a table."""

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw error against input and a ULP histogram for each variant. Returns the matplotlib Figure."""
        return draw(self, path)

    def __repr__(self) -> str:
        return "\n".join(line.plain for line in lines(self))


def precision(
    op: Any,
    *,
    vary: Mapping[str, Any] | None = None,
    soc: Any = None,
    dtype: Any = None,
    attrs: Mapping[str, Any] | None = None,
    shape: Any = None,
    ranges: Range | Mapping[str, Range] | None = None,
    distribution: str = "uniform",
    inputs: Mapping[str, Any] | None = None,
    seed: int = 0,
    exhaustive: bool | str = False,
    blame: bool = False,
    plottable: bool = True,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    options: Options | None = None,
) -> Study:
    """Measure every combination of `soc`, `dtype` and the attributes in `vary`, all on the same inputs.

    `op` is an Operator, a Chain, anything that `load_operator` takes, or an instruction's name; or a list of
    them, which get the inputs of the first, by position. `soc` and `dtype` are one or a list.
    `vary` maps attributes to lists of values, or to None for all the legal ones.
    `shape` and `ranges` hold for every input, or are dicts by input; `inputs` are arrays to use instead of
    random ones. `exhaustive` tries every value of the first input, or of the one that it names.
    `blame` ranks the kernel's lines. `plottable=False` saves the time of keeping points for `Study.plot`.
    """
    rivals, options = Rivals(op), options_from(options, {})
    operator = rivals.first
    vary, attrs, given = dict(vary or {}), dict(attrs or {}), _given(operator, inputs or {})
    soc, dtype = _either("soc", soc, vary, operator), _either("dtype", dtype, vary, operator)
    if twice := [name for name in vary if name in attrs]:
        raise InputError(f"{twice[0]} is both set and varied")
    swept = exhaustive if isinstance(exhaustive, str) else operator.inputs[0].name if exhaustive else None
    variants.require_inputs(operator, [swept] if swept else [])
    chips = variants.chips(operator, soc, options.soc)
    rows, notes = variants.dtype_rows(operator, chips.values(), dtype), list[str]()
    if dtype is None:
        rows, notes = _usual_rows(rows, given, swept)
    if len(rivals.subjects) == 1 and is_instruction(operator) and operator.name.lower() in list_operators():
        notes.append(
            f"This is AscendC's own {operator.name}; the built-in operator is {operator.name.lower()}."
        )
    chosen = shapes.given_shapes(operator, shape, given)
    if not chosen and (case := shapes.example(operator)):
        attrs = {name: value for name, value in case.attrs.items() if name not in vary} | attrs
    compared = rivals.variants(chips, rows, attrs, vary)
    accepted = shapes.accepted_shapes(chosen, compared, options)
    samples = Samples(operator, accepted, given, _ranges(operator, ranges), distribution, seed)
    source = Sweep(samples, swept) if swept else samples
    notes += dict.fromkeys(
        f"Some values of {name} are too large for {variant.row[name]}: they are infinite for the kernel and "
        "for the golden function alike, and say nothing of precision."
        for variant in compared
        for name in samples.overflows(variant)
        if name != swept and not variant.lacking
    )
    with Workers(jobs, scheduler) as workers:
        found = _run(Setup(compared, source, options, plottable), workers, blame, progress)
    return Study(
        rivals.name, source.describe(), None if swept else accepted, seed, [*vary], attrs, found, notes
    )


def _either(name: str, value: Any, vary: dict[str, Any], operator: OperatorBase) -> Any:
    """Chips and dtypes may also be listed in `vary`."""
    if name not in vary or name in operator.attrs:
        return value
    if value is not None:
        raise InputError(f"{name} is both set and varied")
    return vary.pop(name) or ("all" if name == "soc" else None)


def _given(operator: OperatorBase, inputs: Mapping[str, Any]) -> dict[str, Any]:
    variants.require_inputs(operator, inputs)
    given = {}
    for item in (item for item in operator.inputs if item.name in inputs):
        value = inputs[item.name]
        tensors = [as_tensor(one, item.name) for one in (value if item.many else [value])]
        if not all(isinstance(one, np.ndarray) and one.dtype.kind != "c" for one in tensors):
            raise InputError(f"'{item.name}' must hold real values for its precision to be measured")
        given[item.name] = tensors if item.many else tensors[0]
    return given


def _usual_rows(rows: list[Row], given: Mapping[str, Any], swept: str | None) -> tuple[list[Row], list[str]]:
    """With no dtype named: those of the given arrays, and for a sweep those that take no more than seconds."""
    own = {name: dtype for name, value in given.items() for dtype in each(mapped(np.result_type, value))}
    rows = [row for row in rows if own.items() <= row.items()] or rows
    quick = [row for row in rows if swept and row[swept].itemsize <= 2]
    if not swept or len(quick) in (0, len(rows)):
        return rows, []
    slow = " and ".join(dict.fromkeys(row[swept].name for row in rows if row not in quick))
    return quick, [f"A sweep of {slow} takes minutes, so it runs only when that dtype is named."]


def _ranges(operator: OperatorBase, ranges: Any) -> dict[str, Range]:
    if not isinstance(ranges, Mapping):
        ranges = {} if ranges is None else {item.name: ranges for item in operator.inputs}
    variants.require_inputs(operator, ranges)
    for limits in ranges.values():
        if np.shape(limits) != (2,) or not all(isinstance(end, Real) for end in limits):
            raise InputError(f"a range is (low, high), not {limits!r}")
    return {name: (float(low), float(high)) for name, (low, high) in ranges.items()}


def _run(
    setup: Setup, workers: Workers, blame: bool, progress: Callable[[int, int], None] | None
) -> list[Result]:
    pieces = {
        i: setup.source.pieces(variant) for i, variant in enumerate(setup.variants) if not variant.lacking
    }
    trials: dict[int, Trial] = {}
    merged = dict.fromkeys(pieces, 0)
    early: dict[tuple[int, int], Trial] = {}
    total = sum(pieces.values()) + blame * len(pieces)
    report = progress or (lambda done, total: None)

    def items() -> Iterator[tuple[int, int]]:
        return ((i, piece) for i in pieces for piece in range(pieces[i]) if merged[i] < pieces[i])

    report(0, total)
    for (i, piece), trial in workers.map(partial(run_piece, setup), items()):
        early[i, piece] = trial
        while (i, merged[i]) in early:  # in order, so that the figures do not depend on the workers
            trial = early.pop((i, merged[i]))
            if trials.setdefault(i, trial) is not trial:
                trials[i].merge(trial)
            merged[i] = merged[i] + 1 if trial.tallies else pieces[i]
        report(sum(merged.values()), total)
    if all(trial.rejected for trial in trials.values()):
        raise InputError(next(iter(trials.values())).rejected)
    found = [_result(variant, trials.get(i)) for i, variant in enumerate(setup.variants)]
    measured = [i for i in pieces if blame and found[i].verdict in (PASS, FAIL)]
    for done, (i, rankings) in enumerate(workers.map(partial(blame_variant, setup), measured), 1):
        if isinstance(rankings, str):
            found[i].no_blame = rankings
        else:
            for name, ranking in rankings.items():
                found[i].outputs[name].blame = ranking
        report(total - len(measured) + done, total)
    return found


def _overflowed(outputs: Mapping[str, Figures]) -> list[str]:
    """The outputs without a finite element. If another output fails, that is the verdict."""
    passed = all(found.accuracy.ok for found in outputs.values())
    return [name for name, found in outputs.items() if passed and found.accuracy.all_overflowed]


def _result(variant: variants.Variant, trial: Trial | None) -> Result:
    result = partial(Result, variant.chip, variant.dtype, variant.attrs, op=variant.subject.label)
    if trial is None:
        return result(UNSUPPORTED, variant.lacking)
    if trial.rejected:
        return result(REJECTED, trial.rejected)
    outputs = {name: tally.figures() for name, tally in trial.tallies.items()}
    fault = next((finding for finding in trial.findings if finding.severity == "error"), None)
    if fault or not outputs:
        fault = fault or trial.findings[-1]  # a waived finding can stop a core too
        verdict = fault.kind if fault.kind in (UNSUPPORTED, NOT_MODELLED) else FAULT
        reason = fault.message.split("\n")[0]
    elif lost := _overflowed(outputs):
        verdict = OVERFLOW
        reason = f"{lost[0]} is too large for {outputs[lost[0]].dtype} throughout, so nothing was tested"
    else:
        failed = {name: found.accuracy.reason for name, found in outputs.items() if not found.accuracy.ok}
        verdict = FAIL if failed else PASS
        reason = "; ".join(f"{name}: {why}" if len(outputs) > 1 else why for name, why in failed.items())
    return result(verdict, reason, outputs, list(trial.caveats), trial.findings)
