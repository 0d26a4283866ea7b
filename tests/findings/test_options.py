"""Waivers, carrying on, strictness, the order of cores, poison, folding, and launches side by side."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from findings.harness import (
    EVENT,
    F32,
    NEW,
    OLD,
    assert_clean,
    assert_finding,
    drain,
    filled,
    queue,
    scratch,
    simulate,
)

import npusim
from npusim import ascendc as ac
from npusim.cli.main import main

OPS = Path(__file__).with_name("faulty_ops.py")


def kinds(run):
    return [(finding.kind, finding.severity) for finding in run.findings]


def test_a_waiver_covers_one_kind_on_the_lines_inside(soc, dry):
    def kernel(x, y, ws, _):
        a = scratch(a=16)
        with ac.allow("misaligned", "checked on a device"), ac.allow("race", "unused"):
            ac.Duplicate(a[1], 0, 8)  # here
            ac.Duplicate(a, 0, 17)  # here
        ac.Duplicate(a[1], 0, 8)  # here

    waived, other_kind, outside = simulate(kernel, soc=soc, dry=dry).findings
    assert_finding(waived, "misaligned", "checked on a device", severity="note")
    assert waived.waived == "checked on a device"
    assert_finding(other_kind, "out-of-bounds")
    assert_finding(outside, "misaligned")


def test_a_waiver_reaches_what_is_judged_later(soc, dry):
    def kernel(x, y, ws, _):
        a = scratch(a=8)
        with ac.allow("leftover", "the next kernel waits"):
            ac.SetFlag(EVENT.V_S, 0)
        with ac.allow("core-race", "any value will do"):
            ac.DataCopy(ws.ReinterpretCast(F32), a, 8)
        with ac.allow("uninitialized", "padding"):
            ac.DataCopy(y[8 * ac.GetBlockIdx()], a, 8)

    run = simulate(kernel, soc=soc, dry=dry, cores=2, on_fault="raise")
    assert kinds(run) == [("leftover", "note"), ("core-race", "note"), ("uninitialized", "note")]
    assert run.ok and run.complete


@pytest.mark.parametrize("side", [0, 1])
def test_a_race_is_waived_at_either_line(side):
    def kernel(x, y, ws, _):
        a = scratch(a=8)
        with ac.allow(("race", "overlap")[side], "first"):
            ac.DataCopy(a, x, 8)
        with ac.allow(("overlap", "race")[side], "second"):
            ac.Abs(a, a, 8)

    (finding,) = simulate(kernel, on_fault="raise").findings
    assert (finding.severity, finding.waived) == ("note", ("first", "second")[side])


def test_a_waiver_stays_on_its_core_while_that_waits():
    def kernel(x, y, ws, _):
        if ac.GetBlockIdx() == 0:
            with ac.allow("misaligned", "core 0 only"):
                ac.SyncAll()
        else:
            ac.Duplicate(scratch(a=16)[1], 0, 8)  # here
            ac.SyncAll()

    assert_finding(*simulate(kernel, cores=2).findings, "misaligned", core=1)


def test_a_waiver_in_a_tiling_function():
    def tiling(ctx):
        with ac.allow("integer-overflow", "a hash"):
            return npusim.Tiling(1, ac.uint32_t(2**31) * 2)

    op = npusim.Operator(
        "hash",
        inputs=["x"],
        outputs=[npusim.Output("y", init=0)],
        dtypes=[F32],
        tiling=tiling,
        kernel=lambda *_: None,
    )
    run = op.run(np.zeros(1, F32))
    assert (kinds(run), run.tiling.data) == ([("integer-overflow", "note")], 0)


def test_waiving_what_stops_a_core_leaves_the_run_incomplete():
    run = simulate(lambda *_: ac.WaitFlag(EVENT.V_S, 0), allow=["deadlock"], init=None)
    assert (kinds(run), run.complete) == ([("deadlock", "note")], False)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"allow": ["gm-overun"]}, "did you mean 'gm-overrun'"),
        ({"on_fault": "ignore"}, "'raise' or 'report'"),
        ({"core_order": "sideways"}, "sideways"),
        ({"poison": 256}, "0 to 255"),
    ],
)
def test_bad_options(options, text):
    with pytest.raises(npusim.InputError, match=text):
        simulate(lambda *_: None, **options)


def test_a_waiver_of_an_unknown_kind():
    def kernel(x, y, ws, _):
        with ac.allow("races", "a typo"):
            pass

    with pytest.raises(npusim.InputError, match="did you mean 'race'"):
        simulate(kernel)


def test_carrying_on_writes_into_the_neighbour_as_the_device_would(soc):
    def kernel(x, y, ws, _):
        a, b = scratch(a=8, b=8)
        ac.Duplicate(b, 1, 8)
        ac.Duplicate(a, 2, 11)
        drain()
        ac.DataCopy(y, b, 8)

    run = simulate(kernel, soc=soc)
    assert (kinds(run), run.complete) == ([("out-of-bounds", "error")], True)
    assert run.outputs["y"][:8].tolist() == [2] * 3 + [1] * 5


def test_a_core_that_cannot_go_on_stops_alone_and_is_not_blamed_twice(soc):
    def kernel(x, y, ws, _):
        que = queue(ac.TPipe(), "que")
        if ac.GetBlockIdx() == 1:
            que.DeQue()
        ac.DataCopy(y[8 * ac.GetBlockIdx()], filled(), 8)

    run = simulate(kernel, soc=soc, cores=3, size=24, init=None, poison=0)
    assert (kinds(run), run.complete) == ([("queue-misuse", "error")], False)
    assert run.outputs["y"][::8].tolist() == [1, 0, 1]


def test_calling_an_operator_always_raises():
    with pytest.raises(npusim.KernelFault):
        npusim.load_operator(f"{OPS}:two_faults")(np.zeros(8, F32), on_fault="report")


def test_repeats_of_one_line_are_folded(soc, dry):
    def kernel(x, y, ws, _):
        a = scratch(a=64)
        for offset in range(1, 6):
            ac.Duplicate(a[offset], 0, 8)
        ac.Duplicate(a[1], 0, 8)

    loop, single = simulate(kernel, soc=soc, dry=dry, cores=3).findings
    assert (loop.count, single.count, loop.core) == (15, 3, 0)
    headline, place, _ = str(loop).split("\n")
    assert (
        headline.startswith("error[misaligned]: Duplicate's dst starts at byte 4")
        and "(15 times)" in headline
    )
    assert place == f"  test_options.py:{loop.line}, core 0:  ac.Duplicate(a[offset], 0, 8)"


@pytest.mark.parametrize(
    ("order", "expected"), [("forward", [0, 1, 2, 3]), ("reverse", [3, 2, 1, 0]), ([2, 0], [2, 0, 1, 3])]
)
def test_core_order(order, expected):
    seen = []
    assert_clean(simulate(lambda *_: seen.append(ac.GetBlockIdx()), cores=4, core_order=order))
    assert seen == expected


def test_a_random_order_is_the_same_shuffle_each_time():
    seen = []
    for _ in range(2):
        simulate(lambda *_: seen.append(ac.GetBlockIdx()), cores=16, core_order="random")
    assert seen[:16] == seen[16:] != sorted(seen[:16]) == list(range(16))


@pytest.mark.parametrize(("poison", "byte"), [(None, 0xFF), ("zero", 0), (0x5A, 0x5A)])
def test_poison_fills_ub_the_workspace_and_outputs_and_changes_no_finding(soc, poison, byte):
    def kernel(x, y, ws, _):
        a = scratch(a=16)
        ac.DataCopy(a[8], ws.ReinterpretCast(F32), 8)
        drain()
        ac.DataCopy(y, a, 16)

    run = simulate(kernel, soc=soc, init=None, poison=poison)
    assert kinds(run) == [("uninitialized", "error"), ("unwritten-output", "error")]
    assert set(run.outputs["y"].tobytes()) == {byte}


def test_two_threads_keep_their_own_cores_waivers_and_findings():
    meeting = threading.Barrier(2, timeout=60)

    def kernel(x, y, ws, value):
        a = filled(value)
        with ac.allow("misaligned" if value == 1 else "overlap", "thread 1"):
            meeting.wait()
            ac.SyncAll()
            ac.Duplicate(a[9], 0, 8)
            meeting.wait()
        ac.DataCopy(y[8 * ac.GetBlockIdx()], a, 8)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(
            lambda value, soc: simulate(kernel, value, soc=soc, cores=3), (1, 2), (OLD, NEW)
        )
    assert (kinds(first), kinds(second)) == ([("misaligned", "note")], [("misaligned", "error")])
    assert (set(first.outputs["y"][:24]), set(second.outputs["y"][:24])) == ({1}, {2})


@pytest.fixture
def command(capsys, tmp_path):
    """Runs one of faulty_ops.py. Gives the exit status, the kinds with their severities, and y if it was written."""

    def run(op, *flags, shape=8):
        y = tmp_path / "y.npy"
        y.unlink(missing_ok=True)
        status = main(["run", f"{OPS}:{op}", "--shape", str(shape), "--json", "--output", f"y={y}", *flags])
        found = [f"{f['severity']}[{f['kind']}]" for f in json.loads(capsys.readouterr().out)["findings"]]
        return status, found, np.load(y) if y.exists() else None

    return run


def test_strict_fails_on_a_warning_but_not_on_a_note(command):
    assert command("one_block", shape=5)[:2] == (0, ["warning[gm-overrun]"])
    assert command("one_block", "--strict", shape=5)[:2] == (1, ["warning[gm-overrun]"])
    assert command("one_block", "--strict", "--allow", "gm-overrun", shape=5)[:2] == (0, ["note[gm-overrun]"])


def test_keep_going_finds_the_second_fault(command):
    assert command("two_faults")[:2] == (1, ["error[misaligned]"])
    assert command("two_faults", "--keep-going")[:2] == (1, ["error[misaligned]", "error[uninitialized]"])


@pytest.mark.parametrize(("order", "last"), [("forward", 2), ("reverse", 0), ("2,0", 1)])
def test_the_core_order_flag_decides_who_wins_a_race(command, order, last):
    status, found, y = command("three_cores", "--core-order", order, "--allow", "core-race")
    assert (status, found, set(y)) == (0, ["note[core-race]"], {last})


def test_the_poison_flag(command):
    *_, y = command("two_faults", "--poison", "0x5a", "--allow", "misaligned,uninitialized")
    assert set(y.tobytes()) == {0x5A}
