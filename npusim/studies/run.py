"""One run from names to files: what `npusim run` does."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from npusim.chips.soc import load_soc
from npusim.errors import InputError, require_known
from npusim.findings.log import Finding, KernelFault
from npusim.findings.tracebacks import user_frames_of
from npusim.formats.atomic import check_targets
from npusim.formats.documents import FilePath
from npusim.formats.tensors import check_tensor_writable, load_tensor, save_tensor
from npusim.host.expected import compare_output, describe
from npusim.host.inputs.request import InputRequest, Inputs, make_inputs
from npusim.host.inputs.shapes import EVERY
from npusim.host.interface import Call, OperatorBase
from npusim.host.loading import load_operator
from npusim.host.parameters import several
from npusim.host.run import Run
from npusim.host.simulate import logging_to, options_from
from npusim.machine.core import Core
from npusim.machine.device import Device
from npusim.machine.observer import Observer
from npusim.machine.options import Options
from npusim.studies.guards import STALL_SECONDS, Heartbeat, Stalled, Watchdog, endless


def run_operator(
    operator: Any,
    *,
    inputs: Mapping[str, Any] | None = None,
    shape: Any = None,
    dtype: Any = None,
    range: Any = None,
    seed: int = 0,
    edge_values: bool = False,
    structure: str | None = None,
    dry: bool = False,
    attrs: Mapping[str, Any] | None = None,
    expect: Mapping[str, FilePath] | None = None,
    expect_ulp: int | None = None,
    outputs: Mapping[str, FilePath] | None = None,
    report: FilePath | None = None,
    trace: FilePath | None = None,
    strict: bool = False,
    progress: Callable[[int, int], None] | None = None,
    options: Options | None = None,
    **keywords: Any,
) -> Run:
    """Run an operator on files or random data. A fault is not raised: it is in the Run's findings.

    So is an exception in the kernel or the golden function, which is also kept as `exception`.
    `inputs`, `expect` and `outputs` map tensor names to files. `shape`, `dtype` and `range` are one value for all
    inputs, or dicts by input name in which "*" stands for the rest. The other keywords are those of Options.
    With `strict`, the report's verdict fails a warning too.
    `progress` is told how many cores of the launch have ended, and of how many.
    Outputs are written only if the kernel ran to its end: after an error, only with `on_fault="report"`.
    """
    op = load_operator(operator)
    settings = options_from(options, {**keywords, "timing": True} if trace is not None else keywords)
    inputs, expect, outputs, attrs = (dict(given or {}) for given in (inputs, expect, outputs, attrs))
    if expect and settings.record == "none":  # the core and tile of a difference come from the recording
        settings = dataclasses.replace(settings, record="summary")
    heartbeat = Heartbeat()
    observers = (*settings.observers, heartbeat, *([_Progress(progress)] if progress else []))
    settings = dataclasses.replace(settings, observers=observers)
    if expect_ulp is not None and (expect_ulp < 0 or not expect):
        raise InputError("a distance in ULPs is 0 or more, and needs an expected file (--expect)")
    request = InputRequest(
        inputs, by_input(shape), by_input(dtype), by_input(range), attrs, seed, edge_values, dry, structure
    )
    _check_outputs(op, [*expect, *outputs], request, settings)
    _check_files(op, request, expect, outputs, [report, trace])
    run, made, dumps = Run(op.name, load_soc(settings.soc), settings), Inputs({}, {}, {}, []), {}
    try:
        with Watchdog(heartbeat.pulse, STALL_SECONDS):
            made = make_inputs(op, request, settings)
            call = op.bind((), {**made.tensors, **made.attrs, "options": settings})
            dumps = _load_expected(op, call, expect) if expect else {}
            run = op.new_run(call)
            op.attempt(call, run=run, bias=True)
    except Stalled as stall:
        run.complete = False
        run.findings.append(endless(stall, f"{STALL_SECONDS:g} s of CPU time"))
    if run.exception and not user_frames_of(run.exception):  # no line of the user's to point at
        raise run.exception
    run.origins = made.origins
    with logging_to(run) as log:
        for warning in made.warnings:
            log.report("suspicious", warning, None)
    if run.complete and (not run.faulted or settings.on_fault == "report"):
        _judge(op, run, dumps, expect, expect_ulp)
        for name, path in outputs.items():
            save_tensor(path, run.outputs[name])
            run.written[name] = os.fspath(path)
    elif run.ok and (expect or outputs):  # a waived error can stop a core too
        message = "a core stopped before its end, so there is no output to write or compare"
        run.findings.append(Finding("unwritten-output", "error", message))
    if report is not None:
        run.save_report(report, strict=strict)
    if trace is not None:
        run.save_trace(trace)
    return run


class _Progress(Observer):
    def __init__(self, tell: Callable[[int, int], None]) -> None:
        self._tell, self._ended = tell, 0

    def start_launch(self, device: Device) -> None:
        self._ended = 0

    def end_core(self, core: Core) -> None:
        self._ended += 1
        self._tell(self._ended, len(core.device.cores))


def by_input(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    if isinstance(given, list) and not any(map(np.iterable, given)):
        given = tuple(given)
    return {} if given is None else {EVERY: given}


def _check_outputs(op: OperatorBase, wanted: list[str], request: InputRequest, options: Options) -> None:
    require_known("output", wanted, op.output_names, op.name)
    if wanted and (request.dry or options.edge_cores_only):
        kind = (
            "a dry run computes no values" if request.dry else "the edge cores compute only part of an output"
        )
        raise InputError(f"{kind}, so there is nothing to write or compare for '{wanted[0]}'")
    mentioned = (*request.files, *request.shapes, *request.ranges)
    forgotten = [item.name for item in op.inputs if not item.optional and item.name not in mentioned]
    if wanted and request.files and forgotten and EVERY not in request.ranges:
        name = forgotten[0]
        raise InputError(
            f"the input '{name}' has no file; for random values, say so with --range {name}=-2:2"
        )


def _check_files(
    op: OperatorBase,
    request: InputRequest,
    expect: Mapping[str, FilePath],
    outputs: Mapping[str, FilePath],
    documents: list[FilePath | None],
) -> None:
    """Before any work: every file can be written, and none takes the place of another."""
    for path in outputs.values():
        check_tensor_writable(path)
    read = [path for given in request.files.values() for path in several(given)]
    check_targets(
        [*outputs.values(), *documents], [*read, *expect.values(), *([op.site.file] if op.site else [])]
    )


def _load_expected(op: OperatorBase, call: Call, expect: Mapping[str, FilePath]) -> dict[str, Any]:
    try:
        specs = op.plan(call).outputs
    except KernelFault:  # the run will report it
        return {}
    return {name: load_tensor(path, specs[name].dtype, specs[name].shape) for name, path in expect.items()}


def _judge(
    op: OperatorBase,
    run: Run,
    dumps: Mapping[str, np.ndarray],
    files: Mapping[str, FilePath],
    max_ulp: int | None,
) -> None:
    with logging_to(run) as log:
        for name, dump in dumps.items():
            comparison = run.expected[name] = compare_output(run, name, dump, max_ulp)
            if comparison.first and not comparison.ok:
                message = (
                    f"'{name}' is not as in {files[name]}: {comparison}\n{describe(name, comparison.first)}"
                )
                log.report("mismatch", message, op.site, comparison.first.core)
