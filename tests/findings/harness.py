"""Turns a kernel with a `bug` switch into a test of both its forms, on both chips, with data and dry.

A kernel is called as `kernel(x, y, ws, bug)`: x is an input that counts from 0, y an output of the same
shape, ws the workspace. The line that a finding must name ends in `# here`, its other line in `# other`.
"""

import inspect
import linecache

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac

F32, F16, I32 = np.float32, np.float16, np.int32
VECIN, VECOUT = ac.TPosition.VECIN, ac.TPosition.VECOUT
EVENT = ac.HardEvent
NO_PAD = (False, 0, 0, 0)
OLD, NEW = "ascend910b", "ascend950"


def simulate(
    kernel, data=None, *, dry=False, cores=1, size=256, dtype=F32, init=0, workspace=1024, **options
):
    """Run `kernel` as an operator. With `init=None` it has to write all of y."""
    op = npusim.Operator(
        "toy",
        inputs=["x"],
        outputs=[npusim.Output("y", init=init)],
        dtypes=[dtype],
        tiling=lambda ctx: npusim.Tiling(cores, data, workspace_size=workspace),
        kernel=kernel,
    )
    x = npusim.Spec((size,), dtype) if dry else np.arange(size).astype(dtype)
    return op.run(x, **{"on_fault": "report", **options})


def assert_clean(run):
    assert not run.findings, "\n".join(map(str, run.findings))
    assert run.ok and run.complete


def assert_finding(finding, kind, *texts, severity="error", core=None):
    assert (finding.kind, finding.severity) == (kind, severity), str(finding)
    for text in texts:
        assert text in finding.message, str(finding)
    assert "here" in marks(finding.file, finding.line), str(finding)
    assert core is None or finding.core == core, str(finding)


def marks(file, line):
    return linecache.getline(file, line).partition("  # ")[2].replace(",", " ").split()


def catches(
    kind, *texts, severity="error", core=None, on=(OLD, NEW), needs_data=False, gives=None, **settings
):
    """With `bug` the kernel gets exactly this finding, and without it none.

    On a chip that is not in `on`, both forms are correct. `gives` is how the correct form's y starts.
    """

    def decorate(kernel):
        def test(soc, dry):
            def run(bug, **options):
                return simulate(kernel, bug, soc=soc, dry=dry, **settings, **options)

            fixed = run(False)
            assert_clean(fixed)
            if gives is not None and not dry:
                np.testing.assert_array_equal(fixed.outputs["y"][: len(gives)], gives)
            if soc not in on:
                assert_clean(run(True))
                return
            if severity == "error":
                with pytest.raises(npusim.KernelFault) as caught:
                    run(True, on_fault="raise")
                findings = caught.value.run.findings
                carried_on = run(True)
                assert not carried_on.ok
                assert (kind, findings[0].line) in [(f.kind, f.line) for f in carried_on.findings]
            else:
                faulty = run(True, on_fault="raise")
                assert faulty.ok
                findings = faulty.findings
            assert len(findings) == 1, "\n".join(map(str, findings))
            assert_finding(findings[0], kind, *texts, severity=severity, core=core)
            if any(
                line.rstrip().endswith(("# other", "# here, other"))
                for line in inspect.getsourcelines(kernel)[0]
            ):
                assert "other" in marks(findings[0].other_file, findings[0].other_line), str(findings[0])

        return (lambda soc: test(soc, False)) if needs_data else test

    return decorate


def correct(*, needs_data=False, gives=None, **settings):
    """The kernel, called as `kernel(x, y, ws)`, looks suspect and gets no finding."""

    def decorate(kernel):
        def test(soc, dry):
            run = simulate(lambda x, y, ws, _: kernel(x, y, ws), soc=soc, dry=dry, **settings)
            assert_clean(run)
            if gives is not None and not dry:
                np.testing.assert_array_equal(run.outputs["y"][: len(gives)], gives)

        return (lambda soc: test(soc, False)) if needs_data else test

    return decorate


def scratch(dtype=F32, pipe=None, **counts):
    """One TBuf per keyword, of that many elements."""
    pipe, tensors = pipe or ac.TPipe(), []
    for name, count in counts.items():
        buffer = ac.TBuf(name=name)
        pipe.InitBuffer(buffer, count * np.dtype(dtype).itemsize)
        tensors.append(buffer.Get(dtype))
    return tensors if len(tensors) > 1 else tensors[0]


def queue(pipe, name, position=VECIN, buffers=1, size=256, depth=1):
    que = ac.TQue(position, depth, name=name)
    pipe.InitBuffer(que, buffers, size)
    return que


def event(which):
    ac.SetFlag(which, 0)
    ac.WaitFlag(which, 0)


def drain():
    ac.PipeBarrier(ac.PIPE_ALL)


def exactly(count, dtype=F32):
    return ac.DataCopyExtParams(1, count * np.dtype(dtype).itemsize, 0, 0, 0)


def load(dst, src, count):
    """A load that is ordered against everything."""
    drain()
    ac.DataCopyPad(dst, src, exactly(count, dst.dtype), NO_PAD)
    drain()


def filled(value=1, dtype=F32, count=64):
    """A tensor 'a' that is ready for any pipe."""
    a = scratch(dtype, a=count)
    ac.Duplicate(a, value, count)
    drain()
    return a


def flush(tensor):
    ac.DataCacheCleanAndInvalid(tensor.dtype, ac.CacheLine.SINGLE_CACHE_LINE, tensor)
