"""Races between cores, SyncAll, atomics, and waiting on a flag in GM. No verdict may depend on the order of cores."""

import numpy as np
import pytest
from findings.harness import (
    EVENT,
    F16,
    F32,
    I32,
    assert_clean,
    assert_finding,
    catches,
    correct,
    drain,
    event,
    exactly,
    filled,
    flush,
    load,
    marks,
    scratch,
    simulate,
)

import npusim
from npusim import ascendc as ac

in_any_order = pytest.mark.parametrize("order", ["forward", "reverse", "random"])


@catches(
    "core-race", "core 1 writes bytes 28 to 31 of 'y'", "against core 0", cores=2, gives=[0] * 7 + [1] * 7
)
def test_whole_blocks_that_reach_into_the_next_core(x, y, ws, bug):
    core = ac.GetBlockIdx()
    ac.DataCopyPad(y[7 * core], filled(core), exactly(7 + bug))  # here, other


@catches("core-race", "both wrote the same values", severity="warning", cores=3, needs_data=True)
def test_equal_values_are_a_warning(x, y, ws, bug):
    if bug or ac.GetBlockIdx() == 0:
        ac.DataCopy(y, filled(), 8)  # here, other


@correct(cores=4, gives=np.tile(np.arange(4), 8))
def test_cores_may_interleave_their_stores(x, y, ws):
    core = ac.GetBlockIdx()
    ac.DataCopyPad(y[core], filled(core), (8, 4, 0, 12, 0))


@correct(cores=4)
def test_cores_may_read_the_same_bytes(x, y, ws):
    load(scratch(a=8), y, 8)
    y.GetValue(0)


@in_any_order
def test_a_missing_sync_all_outranks_the_undefined_data_that_it_causes(soc, dry, order):
    def kernel(x, y, ws, bug):
        core, ws = ac.GetBlockIdx(), ws.ReinterpretCast(F32)
        a = filled(core)
        ac.DataCopy(ws[8 * core], a, 8)  # other
        if not bug:
            ac.SyncAll()
        drain()
        ac.DataCopy(a, ws[8 * ((core + 1) % 4)], 8)  # here
        drain()
        ac.DataCopy(y[8 * core], a, 8)

    settings = {"soc": soc, "dry": dry, "cores": 4, "core_order": order}
    fixed = simulate(kernel, False, **settings)
    assert_clean(fixed)
    assert dry or fixed.outputs["y"][:32:8].tolist() == [1, 2, 3, 0]
    (finding,) = simulate(kernel, True, **settings).findings
    assert_finding(finding, "core-race", "core 3 reads bytes 0 to 31 of the workspace", "SyncAll", core=3)
    assert marks(finding.other_file, finding.other_line) == ["other"]


@in_any_order
def test_it_outranks_a_branch_on_that_data_too(soc, order):
    def kernel(x, y, ws, _):
        ws = ws.ReinterpretCast(F32)
        if ac.GetBlockIdx():
            ac.DataCopy(ws, filled(), 8)
        elif ws.GetValue(0) > 0:  # here
            y.SetValue(0, 1)

    with pytest.raises(npusim.KernelFault) as caught:
        simulate(kernel, soc=soc, cores=2, core_order=order, on_fault="raise")
    assert_finding(*caught.value.run.findings, "core-race")


@catches("uninitialized", "decides a branch", "the workspace from byte 32", cores=2, needs_data=True)
def test_without_a_race_the_branch_is_the_fault(x, y, ws, bug):
    ws = ws.ReinterpretCast(F32)
    if ac.GetBlockIdx():
        ac.DataCopy(ws, filled(), 8)
    ac.SyncAll()
    bool(ws.GetValue(7 + bug))  # here


@catches("core-race", "core 0 reads bytes 0 to 31 of 'y'", "core 1 writes", cores=2)
def test_a_write_after_another_cores_read(x, y, ws, bug):
    a = filled()
    if ac.GetBlockIdx() == 0:
        ac.DataCopy(a, y, 8)  # here
    if not bug:
        ac.SyncAll()
    if ac.GetBlockIdx() == 1:
        ac.DataCopy(y, a, 8)  # other


@catches("core-race", "core 1 applies an atomic add of float32", "core 0 writes", cores=2, gives=[3] * 8)
def test_atomic_adds_race_only_with_the_clearing(x, y, ws, bug):
    a = filled()
    if ac.GetBlockIdx() == 0:
        ac.DataCopy(y, a, 8)  # other
    (drain if bug else ac.SyncAll)()
    ac.SetAtomicAdd(F32)
    ac.DataCopy(y, a, 8)  # here
    ac.SetAtomicNone()


@catches("core-race", "atomic max", "atomic add", cores=2)
def test_atomics_of_two_kinds(x, y, ws, bug):
    a = filled()
    (ac.SetAtomicMax if bug and ac.GetBlockIdx() else ac.SetAtomicAdd)(F32)
    ac.DataCopy(y, a, 8)  # here, other
    ac.SetAtomicNone()


@catches("suspicious", "stores float32, but atomic mode was set for float16", severity="warning")
def test_an_atomic_mode_of_another_type(x, y, ws, bug):
    a = filled()
    ac.SetAtomicAdd(F16 if bug else F32)
    ac.DataCopy(y, a, 8)  # here
    ac.SetAtomicNone()


def test_an_atomic_store_of_half_an_element(soc, dry):
    def kernel(x, y, ws, count):
        a = filled(dtype=F16)
        ac.SetAtomicAdd(F32)
        with ac.allow("suspicious", "pairs of halves"):
            ac.DataCopyPad(y, a, exactly(count, F16))  # here
        ac.SetAtomicNone()

    assert simulate(kernel, 2, soc=soc, dry=dry, dtype=F16).ok
    assert_finding(
        simulate(kernel, 1, soc=soc, dry=dry, dtype=F16).findings[-1], "out-of-range", "store of 2 B"
    )


@catches("core-race", "cores 0 and 1", "bytes 0 to 63 of 'y'", cores=2)
def test_scalar_stores_on_either_side_of_a_line_boundary(x, y, ws, bug):
    y.SetValue(15 - bug + ac.GetBlockIdx(), 1)  # here, other


@catches("core-race", "core 1 reads bytes 0 to 3", "still in its core's data cache", cores=2)
def test_sync_all_does_not_flush_a_scalar_store(x, y, ws, bug):
    if ac.GetBlockIdx() == 0:
        y.SetValue(0, 1)  # other
        if not bug:
            flush(y)
    ac.SyncAll()
    if ac.GetBlockIdx() == 1:
        y.GetValue(0)  # here


@correct(cores=2, gives=[1, 2])
def test_cores_may_take_turns_on_a_line(x, y, ws):
    for turn in range(2):
        if turn == ac.GetBlockIdx():
            y.SetValue(turn, turn + 1)
            ac.DataCacheCleanAndInvalid(F32, ac.CacheLine.ENTIRE_DATA_CACHE, y)
        ac.SyncAll()


@catches("deadlock", "3 of 4 cores wait at SyncAll for core 3", cores=4)
def test_an_idle_core_that_returns_early(x, y, ws, bug):
    if bug and ac.GetBlockIdx() == 3:
        return
    ac.SyncAll()  # here


@catches("deadlock", "1 of 2 cores wait at SyncAll for core 1", cores=2)
def test_sync_all_in_a_loop_that_one_core_runs_longer(x, y, ws, bug):
    for _ in range(3 - bug * ac.GetBlockIdx()):
        ac.SyncAll()  # here


def test_sync_all_needs_every_block_on_a_core_of_its_own(soc, dry):
    def kernel(x, y, ws, _):
        ac.SyncAll()  # here

    small = npusim.load_soc(soc).replace(vector_cores=4)
    assert_clean(simulate(kernel, soc=small, dry=dry, cores=4))
    assert_clean(simulate(lambda *_: None, soc=small, dry=dry, cores=5))
    assert_finding(*simulate(kernel, soc=small, dry=dry, cores=5).findings, "deadlock", "5 blocks", "only 4")


@catches("out-of-range", "usedCores = 3", "1 to 2", cores=2)
def test_sync_all_of_more_cores_than_were_launched(x, y, ws, bug):
    ac.SyncAll(y.ReinterpretCast(I32), scratch(I32, a=64), 2 + bug)  # here


@correct(cores=4)
def test_sync_all_of_the_first_cores_alone(x, y, ws):
    if ac.GetBlockIdx() < 2:
        ac.SyncAll(y.ReinterpretCast(I32), scratch(I32, a=16), 2)


@catches("uninitialized", "SyncAll counts in the workspace", cores=2)
def test_software_sync_all_needs_cleared_counters(x, y, ws, bug):
    a, counters = filled(0, I32), ws.ReinterpretCast(I32)
    if not bug:
        ac.DataCopy(counters[8 * ac.GetBlockIdx()], a, 8)
    ac.SyncAll(counters, a)  # here


@catches("deadlock", "does not start at 0", cores=2, needs_data=True)
def test_and_counters_that_start_at_0(x, y, ws, bug):
    a, counters = filled(int(bug), I32), ws.ReinterpretCast(I32)
    ac.DataCopy(counters[8 * ac.GetBlockIdx()], a, 8)
    ac.SyncAll(counters, a)  # here


@catches("out-of-bounds", "SyncAll's ubWorkspace covers bytes 0 to 63", cores=2)
def test_and_32_bytes_of_ub_for_each_core(x, y, ws, bug):
    ac.SyncAll(y.ReinterpretCast(I32), scratch(I32, a=8 if bug else 16))  # here


def relay(x, y, ws, wait):
    """Each core waits for the flag of the one before it, adds 1 to the first block of y, and raises its own."""
    core, a = ac.GetBlockIdx(), scratch(a=8)
    if core:
        wait(y[16 * core], a)
    ac.DataCopy(a, y, 8)
    drain()
    ac.Adds(a, a, 1, 8)
    drain()
    ac.DataCopy(y, a, 8)
    drain()
    y.SetValue(16 * (core + 1), 1)
    flush(y[16 * (core + 1)])


def by_scalar(flag, a):
    flush(flag)
    return flag.GetValue(0)  # here


def by_copy(flag, a):
    ac.DataCopyPad(a, flag, exactly(1), (True, 1, 0, 0))  # here
    event(EVENT.MTE2_S)
    value = a.GetValue(1)
    event(EVENT.S_MTE2)
    return value


def until(look):
    def wait(flag, a):
        while not look(flag, a):
            pass

    return wait


either_look = pytest.mark.parametrize("look", [by_scalar, by_copy])


@in_any_order
@either_look
def test_waiting_on_a_flag_orders_the_cores(soc, order, look):
    run = simulate(relay, until(look), soc=soc, cores=4, core_order=order)
    assert_clean(run)
    assert run.outputs["y"][0] == 4


@in_any_order
@either_look
def test_a_look_or_two_at_a_flag_are_no_wait(soc, order, look):
    run = simulate(relay, lambda flag, a: look(flag, a) * look(flag, a), soc=soc, cores=2, core_order=order)
    assert {(finding.kind, finding.severity) for finding in run.findings} == {("core-race", "error")}


@in_any_order
def test_a_barrier_made_of_one_flag_for_each_core(soc, order):
    def kernel(x, y, ws, _):
        core, a = ac.GetBlockIdx(), filled(count=48)
        ac.DataCopy(y[64 + 8 * core], a, 8)
        ac.DataCopy(y[8 * core], a, 8)
        arrived = 0
        while arrived < 4:
            load(a[8], y, 32)
            arrived = sum(a.GetValue(8 + 8 * other) for other in range(4))
        load(a[8], y[64], 32)
        ac.DataCopy(y[128 + 32 * core], a[8], 32)

    run = simulate(kernel, soc=soc, cores=4, core_order=order)
    assert_clean(run)
    assert (run.outputs["y"][128:] == 1).all()


@in_any_order
def test_a_core_that_waits_for_either_of_two_flags_gets_its_turn(order):
    def kernel(x, y, ws, _):
        core = ac.GetBlockIdx()
        while core < 2 and not y.GetValue(0) + y.GetValue(16 * (core + 1)):
            flush(y[16 * (core + 1)])
        if core:
            y.SetValue(16 * core, 1)

    assert_clean(simulate(kernel, cores=3, core_order=order))


@catches("core-race", "core 1 reads bytes 0 to 31 of 'y'", "MTE3_S", cores=2, needs_data=True)
def test_a_flag_that_is_raised_while_the_data_is_on_its_way(x, y, ws, bug):
    a = filled()
    if ac.GetBlockIdx() == 0:
        ac.DataCopy(y, a, 8)  # other
        if not bug:
            event(EVENT.MTE3_S)
        y.SetValue(16, 1)
    else:
        until(by_scalar)(y[16], a)
        ac.DataCopy(a, y, 8)  # here


@correct(cores=2, needs_data=True, gives=[5, 5])
def test_a_copied_flag_vouches_for_earlier_scalar_stores(x, y, ws):
    a = filled()
    if ac.GetBlockIdx() == 0:
        y.SetValue(0, 5)
        flush(y)
        ac.DataCopy(y[16], a, 8)
    else:
        until(by_scalar)(y[16], a)
        y.SetValue(1, y.GetValue(0))


@in_any_order
def test_a_factor_that_a_loop_reads_in_every_round_is_no_flag(order):
    def kernel(x, y, ws, _):
        if ac.GetBlockIdx() == 0:
            y.SetValue(0, 2)
        else:
            sum(x.GetValue(i) * y.GetValue(0) for i in range(100))  # here

    assert_finding(*simulate(kernel, cores=2, core_order=order).findings, "core-race")


def test_nor_is_a_long_loop_of_that_kind_a_deadlock():
    def kernel(x, y, ws, _):
        y.SetValue(0, sum(x.GetValue(i) * x.GetValue(1) for i in range(20_100)))

    assert_clean(simulate(kernel, size=20_100))


@either_look
def test_a_flag_that_nobody_raises(look):
    def kernel(x, y, ws, _):
        if ac.GetBlockIdx() == 0:
            until(look)(y[16], scratch(a=8))

    (finding,) = simulate(kernel, cores=2).findings
    assert_finding(finding, "deadlock", "keeps reading bytes 64 to 67 of 'y'", core=0)


@catches("core-race", "both wrote the same values", severity="warning", cores=3, needs_data=True)
def test_every_core_stores_the_same_scalar(x, y, ws, bug):
    if bug or ac.GetBlockIdx() == 0:
        y.SetValue(3, 7)  # here, other


def test_a_shared_scalar_does_not_excuse_the_rest_of_its_line(soc):
    def kernel(x, y, ws, _):
        y.SetValue(0, 7)
        if ac.GetBlockIdx():
            y.SetValue(1, 7)

    assert any("cache line" in finding.message for finding in simulate(kernel, soc=soc, cores=2).findings)


@catches("core-race", "64 B cache line: bytes 0 to 63", cores=2)
def test_a_line_that_is_still_cached_from_before_sync_all(x, y, ws, bug):
    if ac.GetBlockIdx() == 0:
        y.SetValue(0, 1)  # other
        if not bug:
            flush(y)
    ac.SyncAll()
    if ac.GetBlockIdx() == 1:
        y.SetValue(1, 2)  # here


def test_a_note_does_not_hide_a_core_that_is_missing_from_sync_all(soc):
    def kernel(x, y, ws, _):
        ac.ascendc_assert(x.GetValue(0) >= 0)
        if ac.GetBlockIdx() == 0:
            ac.SyncAll()  # here
            ac.DataCopy(y, filled(), 8)

    _, finding = simulate(kernel, soc=soc, dry=True, cores=2, size=8, init=None).findings
    assert_finding(finding, "deadlock", "for core 1")


@pytest.mark.parametrize("edges", [False, True])
def test_a_core_that_a_dry_run_cut_short_is_not_missing(soc, edges):
    def kernel(x, y, ws, _):
        if ac.GetBlockIdx() == 0:
            bool(x.GetValue(0))
        ac.SyncAll()

    run = simulate(
        kernel, soc=soc, dry=True, cores=4, init=None, options=npusim.Options(edge_cores_only=edges)
    )
    assert {finding.kind for finding in run.findings} == {"unchecked"}


def test_counters_that_a_skipped_core_clears_are_not_judged(soc):
    def kernel(x, y, ws, _):
        a, counters = filled(0, I32), ws.ReinterpretCast(I32)
        if ac.GetBlockIdx() == 1:
            ac.DataCopy(counters, a, 32)
        ac.SyncAll()
        ac.SyncAll(counters, a)

    assert simulate(kernel, soc=soc, cores=4, options=npusim.Options(edge_cores_only=True)).ok


def test_a_waived_race_does_not_hide_undefined_output_elsewhere(soc, dry):
    def kernel(x, y, ws, _):
        a = scratch(a=16)
        ac.Duplicate(a, ac.GetBlockIdx(), 8)
        drain()
        with ac.allow("core-race", "any core may win"):
            ac.DataCopy(y, a, 8)
        ac.DataCopy(y[8 + 8 * ac.GetBlockIdx()], a[8], 8)  # here

    _, finding = simulate(kernel, soc=soc, dry=dry, cores=2).findings
    assert_finding(finding, "uninitialized", "elements of 'y': 8 to 23")
