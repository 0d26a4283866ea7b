"""`npusim.diff`: settles the two sides, and compares them at given shapes or through a search."""

import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from npusim.chips.soc import load_soc
from npusim.errors import InputError, require_known
from npusim.host.inputs.request import InputRequest, make_inputs
from npusim.host.loading import load_operator
from npusim.host.parameters import several
from npusim.host.spec import mapped
from npusim.machine.options import Options
from npusim.studies.check.case import Case, Family, Mode, Ranges, Subject, Target, case_flags
from npusim.studies.check.data import draw
from npusim.studies.check.patterns import Pattern, fixed
from npusim.studies.check.result import Failure
from npusim.studies.check.search import BUDGET, Search
from npusim.studies.check.subject import subject_of
from npusim.studies.check.trial import Outcome
from npusim.studies.diff.comparison import SideBySide, side_by_side
from npusim.studies.diff.pair import OneSided, Pair, Side
from npusim.studies.diff.result import DiffResult
from npusim.studies.run import by_input
from npusim.studies.spelling import operator_flags, pairs, soc_spelling, spelling
from npusim.studies.workers import Workers

#: Only a case with data has bits to compare.
MAX_ELEMENTS = 2**22


def diff(
    a: Any,
    b: Any = None,
    *,
    shape: Any = None,
    soc: Any = None,
    dtype: Any = None,
    attrs: Mapping[str, Any] | None = None,
    ranges: Ranges | None = None,
    seed: int = 0,
    edge_values: bool = False,
    structure: str | None = None,
    effort: float = 1.0,
    max_elements: int = MAX_ELEMENTS,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    options: Options | None = None,
    **keywords: Any,
) -> DiffResult:
    """Run two operators on the same inputs and compare their bits, tilings, UB use, errors and estimated times.

    `a` and `b` are anything that `load_operator` takes; without `b`, it is `a` again. With two chips in `soc`,
    A runs on the first and B on the second. A name in `attrs` or `overrides` that begins with "a." or "b." is
    for that side alone. With no `shape` it searches as `check` does, and shrinks the first difference;
    `edge_values` and `structure` are for a given shape, as in `run_operator`. The rest is as for `check`.
    """
    if shape is None and (edge_values or structure):
        raise InputError("a search draws every sort of data itself: edge values and a structure need a shape")
    socs = [] if soc is None else several(soc)
    if len(socs) > 2:
        raise InputError(f"give one chip for both operators or one for each, not {len(socs)}")
    given = keywords.pop("overrides", options.overrides if options else {})
    (attrs, *own_attrs), (overrides, *own_overrides) = _by_side(attrs or {}), _by_side(given)
    if b is None and len(socs) < 2 and not any((*own_attrs, *own_overrides)):
        raise InputError("there is nothing to compare: name a second operator, or two chips")
    named = (a, a if b is None else b)
    ops = [load_operator(a)] * 2 if b is None else [*map(load_operator, named)]
    chips = [*map(load_soc, socs)] if len(socs) == 2 else [None, None]
    first, second = map(Side, "AB", ops, chips, own_attrs, own_overrides)
    pair = _paired(first, second, attrs, socs)
    numbers = {"seed": seed, "max_elements": max_elements, "budget": BUDGET, "effort": effort}
    keywords["overrides"] = overrides
    subject = subject_of(pair, socs[:1] or None, dtype, attrs, ranges, numbers, options, keywords)
    subject = replace(
        subject, compares_bits=True, looks_behind=False, structures=(*subject.structures, "short")
    )
    study = _Study(subject, pair, [*map(spelling, named[: 1 if b is None else 2])], socs[1:])
    if shape is None:
        return study.search(Workers(jobs, scheduler), progress)
    request = InputRequest(shapes=by_input(shape), seed=seed, edge_values=edge_values, structure=structure)
    comparisons = [study.at_request(target, request) for target in subject.targets]
    return study.result(cases=sum(item.compared for item in comparisons), comparisons=comparisons)


def _by_side(values: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
    """Those for both sides, for A alone, and for B alone."""
    groups: dict[str, dict[str, Any]] = {"": {}, "a.": {}, "b.": {}}
    for name, value in values.items():
        prefix = name[:2] if name[:2] in groups else ""
        groups[prefix][name.removeprefix(prefix)] = value
    return tuple(groups.values())


def _paired(a: Side, b: Side, attrs: Mapping[str, Any], socs: list[Any]) -> Pair:
    require_known("attribute", attrs, a.op.attrs | b.op.attrs, f"{a.op.name} or {b.op.name}")
    for side in (a, b):
        require_known("attribute", side.attrs, side.op.attrs, side.op.name)
        for name, value in side.attrs_from(attrs).items():
            if name in attrs or name in side.attrs:
                side.op.attrs[name].checked(name, value)
        for soc in [side.soc] if side.soc else map(load_soc, socs):
            if not side.op.row_names(soc):
                raise InputError(f"{side.op.name} does not run on {soc.name}")
    return Pair(a, b, load_soc(socs[0]) if socs else None, tuple(attrs))


class _Study:
    def __init__(self, subject: Subject, pair: Pair, spellings: list[str], second_soc: list[Any]) -> None:
        self.subject, self.pair, self.spellings, self.second_soc = subject, pair, spellings, second_soc

    def result(self, **found: Any) -> DiffResult:
        a, b = (side.title for side in self.pair.sides)
        result = DiffResult((a, b), **found)
        result.remarks = [*self.subject.untested, *self.subject.remarks, *result.remarks]
        return result

    def search(self, workers: Workers, progress: Callable[[int, int], None] | None) -> DiffResult:
        search = Search(self.subject, lambda finding: finding.kind == "mismatch", True, progress)
        searched, outcomes = search.run(workers), search.outcomes()
        if searched.error:
            raise InputError(searched.error)
        result = self.result(cases=sum(item.compared for item in outcomes), coverage=searched.coverage)
        result.interrupted = searched.interrupted
        result.remarks += [*searched.untested[len(self.subject.untested) :], *searched.left_out_lines()]
        if refusals := [item.plan.refusal for item in outcomes if isinstance(item.plan.refusal, OneSided)]:
            result.remarks.append(f"{len(refusals)} cases were not compared, as {refusals[0]}")
        for fault in search.faults():
            case, ranges = fault.outcome.case, fault.outcome.ranges
            if fault.finding.kind == "mismatch":
                data = draw(self.subject, case)
                result.comparisons.append(self._compare(case, data.tensors, ranges))
                if not result.differences:
                    message = "the two differed once and then agreed, so one depends on more than its inputs"
                    raise InputError(f"{message}: {result.comparisons[0].command}")
            elif fault.finding.severity == "error":
                result.faults.append(
                    replace(Failure.of(self.subject, fault), command=self._command(case, ranges))
                )
        if result.ok:
            result.comparisons = self._usual(outcomes)
        return result

    def _usual(self, outcomes: list[Outcome]) -> list[SideBySide]:
        """The figures at the largest case on plain data of the first chip and dtype that has one."""
        cases = [item for item in outcomes if item.compared and item.case.mode is Mode.RANDOM]
        best = sorted(
            cases, key=lambda item: (item.case.family.target, bool(item.case.structure), -item.plan.elements)
        )
        return [
            self._compare(item.case, draw(self.subject, item.case).tensors, item.ranges) for item in best[:1]
        ]

    def at_request(self, target: Target, request: InputRequest) -> SideBySide:
        dtypes = {name: target.row[name] for name in self.pair.input_names}
        request = replace(request, dtypes=dtypes, attrs=self.subject.attrs, ranges=self.subject.ranges)
        made = make_inputs(self.pair, request, target.options)
        forms = {
            name: mapped(lambda tensor: tuple(map(fixed, tensor.shape)), made.tensors.get(name))
            for name in self.pair.input_names
        }
        family = Family(self.subject.targets.index(target), Pattern(forms), made.attrs)
        case = Case(
            family, (), Mode.EDGES if request.edge_values else Mode.RANDOM, structure=request.structure
        )
        return self._compare(case, made.tensors, self.subject.ranges)

    def _compare(self, case: Case, tensors: dict[str, Any], ranges: Ranges) -> SideBySide:
        target = self.subject.target(case)
        call = self.pair.bind((), tensors | self.subject.attrs_of(case) | {"options": target.options})
        soc = " and ".join(
            [target.soc_name, *(getattr(soc, "name", None) or os.fspath(soc) for soc in self.second_soc)]
        )
        where = soc, target.dtype, self.subject.specs(case), case.family.attrs
        return SideBySide(*where, self._command(case, ranges), *side_by_side(self.pair, call))

    def _command(self, case: Case, ranges: Ranges) -> str:
        words = ["npusim", "diff", *self.spellings]
        words += sorted((operator_flags(side.op) for side in self.pair.sides), key=len)[-1]
        for soc in (self.subject.target(case).soc_spelling, *map(soc_spelling, self.second_soc)):
            words += ["--soc", soc]
        for side in self.pair.sides:
            for flag, values in (("--attr", side.attrs), ("--set", side.overrides)):
                words += pairs(
                    flag, {f"{side.label.lower()}.{name}": value for name, value in values.items()}
                )
        case = case if case.mode.has_data else case.but(mode=Mode.RANDOM)
        return shlex.join(words + case_flags(self.subject, case, ranges))
