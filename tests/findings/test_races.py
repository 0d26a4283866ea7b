"""Ordering between the pipes of one core, and what the compiler supplies by itself."""

from itertools import permutations

import numpy as np
import pytest
from findings.harness import (
    EVENT,
    F32,
    OLD,
    VECIN,
    VECOUT,
    assert_clean,
    catches,
    correct,
    drain,
    event,
    exactly,
    filled,
    flush,
    load,
    queue,
    scratch,
    simulate,
)

from npusim import ascendc as ac

#: For each pipe and direction, a call that touches `a`.
TOUCH = {
    ("S", "read"): lambda a, b, x, y: a.GetValue(1),
    ("S", "write"): lambda a, b, x, y: a.SetValue(1, 0),
    ("V", "read"): lambda a, b, x, y: ac.Abs(b, a, 8),
    ("V", "write"): lambda a, b, x, y: ac.Duplicate(a, 0, 8),
    ("MTE2", "write"): lambda a, b, x, y: ac.DataCopy(a, x, 8),
    ("MTE3", "read"): lambda a, b, x, y: ac.DataCopy(y, a, 8),
}


@pytest.mark.parametrize("auto_sync", [True, False])
def test_every_pair_of_accesses(soc, dry, auto_sync):
    def kernel(x, y, ws, calls):
        a, b = scratch(a=8, b=8)
        load(a, x, 8)
        first, between, second = calls
        TOUCH[first](a, b, x, y)
        between()
        TOUCH[second](a, b, x, y)

    for first, second in permutations(TOUCH, 2):
        (source, before), (target, after) = first, second
        if source == target:
            needed = source == "V" and soc == OLD and not auto_sync
            missing, cure = "PipeBarrier(PIPE_V)", lambda: ac.PipeBarrier(ac.PIPE_V)
        else:
            needed = "write" in (before, after) and not (auto_sync and "S" in (source, target))
            missing, cure = f"{source}_{target} event", lambda name=f"{source}_{target}": event(EVENT[name])
        settings = {"soc": soc, "dry": dry, "auto_sync": auto_sync}
        run = simulate(kernel, (first, lambda: None, second), **settings)
        if needed:
            (finding,) = run.findings
            assert (finding.kind, finding.severity) == ("race", "error")
            assert finding.message.startswith(f"{after} after {before} with no {missing}")
            assert (finding.other_line, finding.line) == tuple(
                TOUCH[c].__code__.co_firstlineno for c in (first, second)
            )
            run = simulate(kernel, (first, cure, second), **settings)
        assert_clean(run)


@catches(
    "race",
    "read after write with no MTE2_V event",
    "Abs on V reads bytes 0 to 31 of 'que'",
    "EnQue and DeQue",
)
def test_a_tensor_used_before_deque(x, y, ws, bug):
    pipe = ac.TPipe()
    que, b = queue(pipe, "que"), scratch(pipe=pipe, b=8)
    a = que.AllocTensor(F32)
    ac.DataCopy(a, x, 8)  # other
    que.EnQue(a)
    if not bug:
        que.DeQue()
    ac.Abs(b, a, 8)  # here
    que.FreeTensor(que.DeQue() if bug else a)


@catches("race", "MTE2_V")
def test_a_flag_vouches_only_for_what_came_before_it(x, y, ws, bug):
    a, b = scratch(a=8, b=8)
    if bug:
        ac.SetFlag(EVENT.MTE2_V, 0)
    ac.DataCopy(a, x, 8)  # other
    if not bug:
        ac.SetFlag(EVENT.MTE2_V, 0)
    ac.WaitFlag(EVENT.MTE2_V, 0)
    ac.Abs(b, a, 8)  # here


@catches("race", "MTE2_V")
def test_an_event_in_the_wrong_direction(x, y, ws, bug):
    a, b = scratch(a=8, b=8)
    ac.DataCopy(a, x, 8)  # other
    event(EVENT.V_MTE2 if bug else EVENT.MTE2_V)
    ac.Abs(b, a, 8)  # here


@catches("race", "V_MTE3")
def test_a_barrier_orders_only_its_own_pipe(x, y, ws, bug):
    a = scratch(a=8)
    ac.Duplicate(a, 1, 8)  # other
    ac.PipeBarrier(ac.PIPE_V if bug else ac.PIPE_ALL)
    ac.DataCopy(y, a, 8)  # here


@catches("race", "MTE2_MTE3")
def test_order_passes_through_a_third_pipe_only_forwards(x, y, ws, bug):
    a = scratch(a=8)
    ac.DataCopy(a, x, 8)  # other
    for which in (EVENT.MTE2_V, EVENT.V_MTE3)[:: -1 if bug else 1]:
        event(which)
    ac.DataCopy(y, a, 8)  # here


@correct(auto_sync=False)
def test_what_the_scalar_pipe_waited_for_holds_for_all_that_it_issues(x, y, ws):
    a = scratch(a=8)
    ac.DataCopy(a, x, 8)
    event(EVENT.MTE2_S)
    ac.Abs(a, a, 8)


@correct()
def test_a_queue_protects_other_buffers_by_accident(x, y, ws):
    pipe = ac.TPipe()
    que, weights = queue(pipe, "que"), scratch(pipe=pipe, weights=8)
    ac.DataCopy(weights, x, 8)
    a = que.AllocTensor(F32)
    que.EnQue(a)
    ac.Abs(que.DeQue(), weights, 8)
    que.FreeTensor(a)


@catches("race", "bytes 32 to 35 of 'a'")
def test_disjoint_bytes_of_one_buffer_need_no_order(x, y, ws, bug):
    a = filled()
    ac.Duplicate(a, 0, 8 + bug)  # other
    ac.DataCopy(y, a[8], 8)  # here


@catches("race", "bytes 64 to 95 of 'a'")
def test_nor_do_interleaved_blocks(x, y, ws, bug):
    a = filled()
    ac.DataCopy(a, x, (3, 1, 0, 1))  # other
    ac.Duplicate(a[8], 0, 16, 1, 1 if bug else 2, 8)  # here


@catches("race", "bytes 0 to 31 of 'a'")
def test_an_access_from_long_ago_is_not_forgotten(x, y, ws, bug):
    a = filled(count=8 * 200)
    ac.Duplicate(a, 0, 8)  # other
    if not bug:
        event(EVENT.V_MTE3)
    for block in range(1, 200):
        ac.Duplicate(a[8 * block], 0, 8)
    ac.DataCopy(y, a, 8)  # here


@catches("race", "MTE2_V", "of 'high'")
def test_two_tensors_placed_over_the_same_bytes(x, y, ws, bug):
    low, high = (
        ac.LocalTensor(F32, VECIN, 0, 16),
        ac.LocalTensor(F32, VECOUT, 32 if bug else 64, 16, name="high"),
    )
    ac.DataCopy(low, x, 16)  # other
    ac.Duplicate(high, 0, 16)  # here


@catches("race", "write after read with no MTE3_MTE2", "of 'second'")
def test_memory_that_is_handed_out_again_after_reset(x, y, ws, bug):
    pipe = ac.TPipe()
    first = scratch(pipe=pipe, first=8)
    load(first, x, 8)
    ac.DataCopy(y, first, 8)  # other
    (pipe.Reset if bug else pipe.Destroy)()
    ac.DataCopy(scratch(pipe=pipe, second=64), x, 64)  # here


@catches("race", "write after write with no PipeBarrier(PIPE_MTE2)", "bytes 32 to 63 of 'a'")
def test_two_loads_into_the_same_bytes(x, y, ws, bug):
    a = scratch(a=24)
    ac.DataCopy(a, x, 16)  # other
    if not bug:
        ac.PipeBarrier(ac.PIPE_MTE2)
    ac.DataCopy(a[8], x, 16)  # here


@catches("race", "write after write with no PipeBarrier(PIPE_MTE3)", "bytes 20 to 31 of 'y'")
def test_two_stores_to_the_same_bytes(x, y, ws, bug):
    a = filled()
    ac.DataCopy(y, a, 8)  # other
    if not bug:
        ac.PipeBarrier(ac.PIPE_MTE3)
    ac.DataCopy(y[5], a, 8)  # here


@catches("race", "read after write with no MTE3_MTE2", "bytes 0 to 31 of the workspace")
def test_a_load_of_what_was_just_stored(x, y, ws, bug):
    a, ws = filled(), ws.ReinterpretCast(F32)
    ac.DataCopy(ws, a, 8)  # other
    if not bug:
        event(EVENT.MTE3_MTE2)
    ac.DataCopy(a[8], ws, 8)  # here


@catches("race", "write after read with no MTE2_MTE3", "bytes 0 to 31 of 'y'")
def test_a_store_to_what_is_still_being_loaded(x, y, ws, bug):
    a = filled()
    ac.DataCopy(a[8], y, 8)  # other
    if not bug:
        event(EVENT.MTE2_MTE3)
    ac.DataCopy(y, a, 8)  # here


@catches("race", "PipeBarrier(PIPE_MTE3)", gives=[3] * 8)
def test_atomic_adds_need_no_order_but_after_a_plain_store(x, y, ws, bug):
    a = filled()
    ac.DataCopy(y, a, 8)  # other
    if not bug:
        ac.PipeBarrier(ac.PIPE_MTE3)
    ac.SetAtomicAdd(F32)
    for _ in range(2):
        ac.DataCopy(y, a, 8)  # here
    ac.SetAtomicNone()


@catches("race", "reads bytes 64 to 67 of 'y'", "still in the data cache")
def test_a_load_does_not_see_a_cached_scalar_store(x, y, ws, bug):
    y.SetValue(16, 5)  # other
    flush(y[15 if bug else 31])
    drain()
    ac.DataCopy(scratch(a=8), y[16], 8)  # here


@catches("race", "read after write with no V_MTE3")
def test_a_copy_within_ub_runs_on_the_vector_pipe(x, y, ws, bug):
    a = filled()
    ac.DataCopy(a[8], a, 8)  # other
    event(EVENT.MTE2_MTE3 if bug else EVENT.V_MTE3)
    ac.DataCopy(y, a[8], 8)  # here


@catches("race", "MTE2_V")
def test_an_output_queue_does_not_protect_a_load(x, y, ws, bug):
    que = queue(ac.TPipe(), "que", VECOUT if bug else VECIN)
    a = que.AllocTensor(F32)
    ac.DataCopy(a, x, 8)  # other
    que.EnQue(a)
    ac.Abs(que.DeQue(), a, 8)  # here
    que.FreeTensor(a)


@pytest.mark.parametrize("buffers", [1, 2, 3])
def test_the_usual_pipeline_needs_nothing_else(soc, dry, buffers):
    def kernel(x, y, ws, _):
        pipe = ac.TPipe()
        ins, outs = queue(pipe, "ins", VECIN, buffers), queue(pipe, "outs", VECOUT, buffers)
        for offset in range(0, 256, 32):
            a = ins.AllocTensor(F32)
            ac.DataCopy(a, x[offset], 32)
            ins.EnQue(a)
            a, b = ins.DeQue(), outs.AllocTensor(F32)
            ac.Muls(b, a, 2, 32)
            outs.EnQue(b)
            ins.FreeTensor(a)
            ac.DataCopy(y[offset], outs.DeQue(), 32)
            outs.FreeTensor(b)

    run = simulate(kernel, soc=soc, dry=dry, auto_sync=False, init=None)
    assert_clean(run)
    assert dry or np.array_equal(run.outputs["y"], 2 * np.arange(256))


@catches("race", "V_MTE3", auto_sync=False, gives=[2016])
def test_a_counted_sum_orders_itself_against_a_store(x, y, ws, bug):
    a, total, work = scratch(a=64, total=8, work=64)
    load(a, x, 64)
    ac.WholeReduceSum(total, a, 64, 1, 1, 1, 8) if bug else ac.ReduceSum(total, a, work, 64)  # other
    ac.DataCopyPad(y, total, exactly(1))  # here
