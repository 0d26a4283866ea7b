"""The examples that docs/findings.md prints."""

import re
import textwrap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from findings.harness import F32, assert_clean

import npusim
from npusim import ascendc as ac
from npusim.findings.log import SEVERITY
from npusim.findings.tracebacks import exception_finding

PAGE = (Path(__file__).parents[2] / "docs" / "findings.md").read_text(encoding="utf-8")
EXAMPLES = {
    kind: (severity.lower(), settings.split(), lines.splitlines())
    for kind, severity, settings, lines in re.findall(
        r"^### (\S+)\n\n(\w+)\..*?```diff(.*?)\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE
    )
}
PREAMBLE = """\
def kernel(x, y, ws, _):
    pipe, core, a, b = ac.TPipe(), ac.GetBlockIdx(), ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(a, 256)
    pipe.InitBuffer(b, 256)
    a, b = a.Get(np.float32), b.Get(np.float32)
"""


def sync(event):
    ac.SetFlag(ac.HardEvent[event], 0)
    ac.WaitFlag(ac.HardEvent[event], 0)


def run_example(kind, sign, soc):
    _, settings, lines = EXAMPLES[kind]
    body = "\n".join(line[1:] for line in lines if line[0] in (" ", sign))
    names = {"ac": ac, "np": np, "sync": sync}
    exec(compile(PREAMBLE + textwrap.indent(body, "    "), "example.py", "exec"), names)
    op = npusim.Operator(
        "example",
        inputs=["x"],
        outputs=[npusim.Output("y", init=None if "blank" in settings else 0)],
        dtypes=[F32],
        tiling=lambda ctx: npusim.Tiling(2 if "cores=2" in settings else 1),
        kernel=names["kernel"],
        golden=(lambda x: x) if "golden" in settings else None,
    )
    x = npusim.Spec((64,), F32) if "dry" in settings else np.arange(64, dtype=F32)
    options = npusim.Options(soc=soc, budget=100 if "budget" in settings else None)
    try:
        return op.run(x, options=options)
    except npusim.KernelFault as fault:
        return fault.run
    except ZeroDivisionError as error:
        return SimpleNamespace(findings=[exception_finding(error)])


def test_every_kind_has_an_example_and_its_severity():
    assert {kind: example[0] for kind, example in EXAMPLES.items()} == SEVERITY


@pytest.mark.parametrize("kind", SEVERITY)
def test_the_wrong_kernel_gets_the_finding_and_the_fix_none(kind, soc):
    severity, settings, _ = EXAMPLES[kind]
    soc = next((setting for setting in settings if setting.startswith("ascend")), soc)
    *notes, finding = run_example(kind, "-", soc).findings
    assert (finding.kind, finding.severity, finding.file) == (kind, severity, "example.py")
    assert all(note.severity == "note" for note in notes)
    assert_clean(run_example(kind, "+", soc))


def test_the_message_at_the_top_is_the_real_one():
    headline, _, *details = re.findall(r"```\n(.*?)\n```", PAGE, re.DOTALL)[0].split("\n")
    (finding,) = run_example("race", "-", "ascend910b").findings
    first, _, *rest = str(finding).replace("example.py:6", "my_op.py:13").split("\n")
    assert (first, rest) == (headline, details)


def test_the_dry_run():
    (source,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    names = {}
    exec(source, names)
    assert names["run"].dry and isinstance(names["run"].outputs["dx"], npusim.Spec)
