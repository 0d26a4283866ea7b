"""Runs the cases of an ATK, TTK or msOpST file against an operator."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from npusim.chips.soc import Soc, load_soc
from npusim.errors import InputError, require_known
from npusim.findings.tracebacks import user_traceback
from npusim.formats.cases import Case, CaseFile, read_cases
from npusim.formats.cases.fields import label
from npusim.formats.cases.model import CannotRun
from npusim.formats.documents import FilePath
from npusim.host.catalog import list_operators
from npusim.host.interface import OperatorBase
from npusim.host.loading import load_operator
from npusim.host.run import Run
from npusim.host.simulate import options_from
from npusim.machine.options import KEYWORDS, Options
from npusim.studies.cases.binding import Bound, bind, built_in_for, squashed
from npusim.studies.cases.commands import MAX_ELEMENTS, Commands, make_folder
from npusim.studies.cases.results import CaseResult, CaseResults
from npusim.studies.workers import ClusterLost, Workers


def list_cases(file: FilePath, only: Iterable[str | int] = ()) -> CaseFile:
    """The cases of a file. `only` keeps those with these names, in which * and ? are wildcards."""
    found = read_cases(file)
    names = [case.name for case in found.cases]
    kept: set[str] = set()
    for pattern in map(label, [only] if isinstance(only, str | int) else only):
        matches = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
        if not matches:
            raise InputError(f"{file} has no case named {pattern!r}; its first is {names[0]!r} (see --list)")
        kept.update(matches)
    return replace(found, cases=tuple(case for case in found.cases if not kept or case.name in kept))


def run_cases(
    file: FilePath,
    op: Any = None,
    *,
    only: Iterable[str | int] = (),
    seed: int = 0,
    max_elements: int = MAX_ELEMENTS,
    strict: bool = False,
    save_inputs: FilePath | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    options: Options | None = None,
    **keywords: Any,
) -> CaseResults:
    """Runs each case on seeded data, and judges it by its findings and against the golden function.

    `op` is anything that `load_operator` takes; without it, a case goes to the built-in that it names.
    `strict` fails a case for a warning too. `keywords` are the options of a run, such as `soc`.
    `save_inputs` is a folder for the inputs of each case that fails.
    `progress` is told (done, total). After Ctrl-C or the loss of the cluster, the results so far come back, marked
    `interrupted`.
    """
    if seed < 0 or max_elements < 0:
        raise InputError(f"{'the seed' if seed < 0 else 'max_elements'} cannot be negative")
    require_known("option", keywords, KEYWORDS, "run_cases")
    options = options_from(options, keywords)
    if options.budget is not None and options.budget < 1:
        raise InputError(f"the budget is at least 1, not {options.budget}")
    soc, chosen, workers = load_soc(options.soc), list_cases(file, only), Workers(jobs, scheduler)
    operators = _operators(chosen, op)
    planned = [_planned(case, operators[case.op], soc, seed, max_elements) for case in chosen.cases]
    results = {item.case.name: item for item in planned if isinstance(item, CaseResult)}
    runnable = [item for item in planned if isinstance(item, Bound)]
    if save_inputs is not None:
        make_folder(save_inputs)
    commands = Commands(chosen.path, op, options, seed, max_elements, strict)
    job = partial(_run_case, replace(options, soc=soc, record="summary"), seed, strict)  # to trace a mismatch
    report, stopped, lost = progress or (lambda done, total: None), "", ""
    try:
        with workers:
            report(0, len(runnable))
            for done, (bound, result) in enumerate(workers.map(job, runnable, _lost), 1):
                results[bound.case.name] = result
                if result.status == "failed":
                    _add_commands(result, bound, commands, save_inputs)
                report(done, len(runnable))
    except KeyboardInterrupt:
        stopped = "the run was interrupted"
    except ClusterLost as error:
        stopped = lost = str(error)
    cases = [results.get(case.name) or _skipped(case, stopped) for case in chosen.cases]
    return CaseResults(chosen, soc.name, seed, cases, bool(stopped), _stand_in(operators) if op else "", lost)


def _add_commands(result: CaseResult, bound: Bound, commands: Commands, folder: FilePath | None) -> None:
    result.command = commands.repeat(result.case.name)
    if folder is not None:
        try:
            result.run_command = commands.save_inputs(bound, folder)
        except (InputError, MemoryError) as error:  # a full disk must not cost the other results
            result.unsaved = str(error) or "out of memory"


def _stand_in(operators: dict[str, OperatorBase | str]) -> str:
    """The name of the operator that runs, if the file calls it something else."""
    running = ((name, op.name) for name, op in operators.items() if not isinstance(op, str))
    return next((own for name, own in running if squashed(name) != squashed(own)), "")


def _operators(file: CaseFile, op: Any) -> dict[str, OperatorBase | str]:
    """For each operator that the file names: the one to run, or why there is none."""
    names = list(dict.fromkeys(case.op for case in file.cases))
    if op is not None:
        operator = load_operator(op)
        own = [name for name in names if squashed(name) in (squashed(operator.name), "")]
        others = set(names) - set(own) if any(own) else set()
        return {name: f"is a case of {name}" if name in others else operator for name in names}
    found = {name: built_in_for(name) for name in names}
    if not any(found.values()):
        problem = f"is for {names[0]}, which is not built in" if names[0] else "names no operator"
        raise InputError(
            f"{file.path} {problem}; give yours with --op FILE.py, "
            f"or one of {', '.join(list_operators())}; --list shows the cases"
        )
    return {name: operator or f"{name or 'its operator'} is not built in" for name, operator in found.items()}


def _planned(case: Case, operator: OperatorBase | str, soc: Soc, seed: int, limit: int) -> Bound | CaseResult:
    """The case ready to run, or its result where that is known without data."""
    if case.skip or isinstance(operator, str):
        return _skipped(case, case.skip or str(operator))
    try:
        return bind(case, operator, soc, seed, limit)
    except CannotRun as reason:
        return _skipped(case, str(reason))
    except InputError as refusal:
        return _refused(case, refusal)


def _run_case(options: Options, seed: int, strict: bool, bound: Bound) -> CaseResult:
    """One job. Whatever the operator does, it gives a result."""
    start = time.perf_counter()
    try:
        result = _outcome(bound, options, seed, strict)
    except BrokenPipeError:  # the reader of a kernel's prints has left, which is no fault of the case
        raise
    except MemoryError:
        result = _skipped(bound.case, "ran out of memory")
    except InputError as error:
        result = _failed(bound.case, str(error))
    except (Exception, SystemExit) as error:
        reason = f"{type(error).__name__}: {error}".splitlines()[0]
        result = CaseResult(bound.case, "failed", reason, user_traceback(error).rstrip())
    result.seconds = time.perf_counter() - start
    return result


def _outcome(bound: Bound, options: Options, seed: int, strict: bool) -> CaseResult:
    operator, arguments = bound.operator, bound.arrays(seed) | bound.attrs
    try:
        run = operator.attempt(operator.bind((), arguments | {"options": options}))
    except InputError as error:
        if _host_refuses(operator, arguments, replace(options, overrides={})):
            return _refused(bound.case, error)
        if options.overrides and _host_refuses(operator, arguments, options):
            return _skipped(bound.case, str(error))  # a chain's steps, and so its fields, vary with the case
        raise
    if run.exception:
        raise run.exception
    result = _judged(bound.case, run, strict)
    result.findings, result.accuracy = run.findings, run.accuracy
    if any(finding.kind == "mismatch" for finding in run.findings) and result.status == "failed":
        result.detail += _unbounded_note(bound.case)
    return result


def _host_refuses(operator: Any, arguments: dict[str, Any], options: Options) -> bool:
    """Only the host code can refuse arguments. An InputError from anywhere else is the operator's bug."""
    try:
        operator.tile(**arguments, options=options)
    except InputError:
        return True
    except Exception:  # the error that is being judged came first, and is the one to report
        return False
    return False


def _unbounded_note(case: Case) -> str:
    """The files do not say what this range means, so a mismatch on it rests on our reading."""
    if not any(tensor.values.parameters == (-math.inf, math.inf) for tensor in case.tensors):
        return ""
    return (
        "\nnote: the range -inf:inf is read as the dtype's whole range, with both infinities; "
        "such values can overflow in the kernel and not in the float64 golden result"
    )


def _judged(case: Case, run: Run, strict: bool) -> CaseResult:
    severities = ("error", "warning") if strict else ("error",)
    if faults := [finding for finding in run.findings if finding.severity in severities]:
        return _failed(case, "\n".join(map(str, faults)))
    if case.expect_refusal:
        return _failed(case, "the file expects the operator to refuse these arguments, but it ran")
    remark = "" if run.accuracy else "no values were compared with a golden result"
    for name, accuracy in run.accuracy.items():
        if accuracy.non_finite == accuracy.count > 0:
            remark = f"'{name}' is infinite or NaN throughout, as the golden result is"
    for expected, (name, output) in zip(case.outputs, run.outputs.items(), strict=False):
        if expected.dtype != output.dtype.name:
            remark = remark or f"'{name}' is {output.dtype}, and the file declares {expected.dtype}"
        # Files write a scalar as () or (1,), and keep or drop reduced axes, without meaning a difference.
        if _long_axes(expected.shape) != _long_axes(output.shape):
            return _failed(case, f"'{name}' has shape {list(output.shape)}, not {list(expected.shape)}")
    for name, accuracy in run.accuracy.items():
        if case.exact and accuracy.max_ulp:
            return _failed(
                case, f"the file asks for exact results, but '{name}' is {accuracy.max_ulp} ULP off"
            )
    return CaseResult(case, "passed", remark)


def _long_axes(shape: Sequence[int]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _failed(case: Case, detail: str) -> CaseResult:
    return CaseResult(case, "failed", detail.partition("\n")[0], detail)


def _skipped(case: Case, reason: str) -> CaseResult:
    return CaseResult(case, "skipped", reason)


def _refused(case: Case, refusal: InputError) -> CaseResult:
    return CaseResult(case, "passed") if case.expect_refusal else _skipped(case, str(refusal))


def _lost(bound: Bound) -> CaseResult:
    return _failed(bound.case, "every worker died on this case: it crashes Python or runs out of memory")
