"""Faults within one core through TBufPool, depth-0 queues, Reset, TQueSync, Mutex and DataSyncBarrier."""

import numpy as np
import pytest
from findings.harness import (
    EVENT,
    F32,
    NEW,
    OLD,
    VECIN,
    VECOUT,
    assert_clean,
    catches,
    correct,
    drain,
    event,
    queue,
    scratch,
    simulate,
)

from npusim import ascendc as ac

VECCALC = ac.TPosition.VECCALC


def kinds(kernel, data=None, **options):
    return [finding.kind for finding in simulate(kernel, data, **options).findings]


def doubled(y, x, source, target):
    a = source.AllocTensor(F32)
    ac.DataCopy(a, x, 64)  # here
    source.EnQue(a)
    a, b = source.DeQue(), target.AllocTensor(F32)
    ac.Add(b, a, a, 64)
    source.FreeTensor(a)
    target.EnQue(b)
    b = target.DeQue()
    ac.DataCopy(y, b, 64)
    target.FreeTensor(b)


def pool_of(pipe, size, shared=None, name="pool", capacity=4):
    pool = ac.TBufPool(VECCALC, capacity, name=name)
    pipe.InitBufPool(pool, size, shared)
    return pool


@catches("race", "write after read", gives=2 * np.arange(128))
def test_pools_that_share_bytes_with_no_reset_between(x, y, ws, bug):
    pipe = ac.TPipe()
    first = pool_of(pipe, 512)
    second = pool_of(pipe, 512, first)
    doubled(y, x, queue(first, "in"), queue(first, "out", VECOUT))
    if not bug:
        first.Reset()
    doubled(y[64], x[64], queue(second, "in2"), queue(second, "out2", VECOUT))
    second.Reset()


@correct(gives=2 * np.arange(128))
def test_the_manuals_pools_within_a_pool(x, y, ws):
    pipe = ac.TPipe()
    whole = pool_of(pipe, 1024, capacity=12)
    first = pool_of(whole, 512)
    kept = queue(whole, "kept", size=512)
    second = pool_of(whole, 512, first)
    for stage, pool in enumerate((first, second)):
        source, target = queue(pool, "in"), queue(pool, "out", VECOUT)
        assert [each.buffers[0].address for each in (source, target, kept)] == [0, 256, 512]
        doubled(y[64 * stage], x[64 * stage], source, target)
        pool.Reset()
    whole.Reset()
    pipe.Reset()


@catches("ub-overflow", "256 of the 512 B of 'pool' are left")
def test_a_pool_that_is_too_small(x, y, ws, bug):
    pool = pool_of(ac.TPipe(), 512)
    queue(pool, "a")
    pool.InitBuffer(ac.TBuf(name="b"), 256 + bug)  # here


@catches("ub-overflow", "shares the 512 B of 'pool'")
def test_a_pool_larger_than_the_one_that_it_shares(x, y, ws, bug):
    pipe = ac.TPipe()
    pipe.InitBufPool(ac.TBufPool(), 512 + bug, pool_of(pipe, 512))  # here


@catches("out-of-range", "raise the pool's bufIDSize")
def test_more_buffers_than_a_pool_has_slots(x, y, ws, bug):
    pool_of(ac.TPipe(), 4096).InitBuffer(ac.TQue(VECIN, 1), 4 + bug, 32)  # here


@catches("queue-misuse", "call InitBufPool for it first")
def test_a_pool_without_memory(x, y, ws, bug):
    pool = ac.TBufPool() if bug else pool_of(ac.TPipe(), 64)
    pool.InitBuffer(ac.TBuf(), 32)  # here


@catches("queue-misuse", "goes on from address 0", on=(OLD,))
def test_a_pool_that_forgets_its_bytes(x, y, ws, bug):
    pipe = ac.TPipe()
    scratch(pipe=pipe, first=64)
    pool = pool_of(pipe, 512)
    pool.Reset()  # other
    if not bug:
        pipe.InitBufPool(pool, 512)
    pool.InitBuffer(ac.TBuf(), 32)  # here


@correct(gives=2 * np.arange(128))
def test_a_pools_queues_go_on_after_its_reset(x, y, ws):
    pool = pool_of(ac.TPipe(), 512)
    queues = queue(pool, "in"), queue(pool, "out", VECOUT)
    for start in (0, 64):
        doubled(y[start], x[start], *queues)
        pool.Reset()


def test_a_loop_over_stages_places_its_buffers_once():
    def kernel(x, y, ws, _):
        pipe = ac.TPipe()
        pool, queues = pool_of(pipe, 512), (ac.TQue(VECIN, 1), ac.TQue(VECOUT, 1))
        for _ in range(50):
            for each in queues:
                pool.InitBuffer(each, 1, 256)
            doubled(y, x, *queues)
            pool.Reset()
        assert len(pipe.core.ub.buffers) == 2

    assert_clean(simulate(kernel, soc=NEW))


@catches("queue-misuse", "'old' after Reset", "later InitBuffer")
def test_a_queue_used_after_reset(x, y, ws, bug):
    pipe = ac.TPipe()
    old = queue(pipe, "old")
    pipe.Reset()  # other
    queue(pipe, "new")
    if not bug:
        pipe.InitBuffer(old, 1, 256)
    old.FreeTensor(old.AllocTensor(F32))  # here


@catches("suspicious", "Get on 'old' after Reset", severity="warning")
def test_a_tbuf_used_after_reset_while_nothing_has_its_slot(x, y, ws, bug):
    pipe, old = ac.TPipe(), ac.TBuf(name="old")
    pipe.InitBuffer(old, 256)
    pipe.Reset()  # other
    if not bug:
        pipe.InitBuffer(old, 256)
    ac.Duplicate(old.Get(F32), 0, 64)  # here


@catches("race", gives=2 * np.arange(64))
def test_buffers_at_addresses_that_overlap(x, y, ws, bug):
    pipe, source, target = ac.TPipe(), ac.TQue(VECIN, 1), ac.TQue(VECOUT, 1)
    pipe.InitBuffer(source, (0, 256), (2048, 256))
    pipe.InitBuffer(target, (2048 if bug else 1024, 256))
    for start in (0, 64):
        doubled(y[start], x[start], source, target)


@catches("race", "no MTE3_V event")
def test_destroy_without_pipe_all(x, y, ws, bug):
    pipe = ac.TPipe()
    a = scratch(pipe=pipe, a=64)
    ac.Duplicate(a, 1, 64)
    event(EVENT.V_MTE3)
    ac.DataCopy(y, a, 64)  # other
    (pipe.DestroyWithoutPipeAll if bug else pipe.Destroy)()
    ac.Duplicate(scratch(b=64), 2, 64)  # here


@catches("race", "no MTE2_V event", gives=2 * np.arange(256))
def test_a_queue_of_depth_0_without_its_deque(x, y, ws, bug):
    pipe, a, b = ac.TPipe(), ac.LocalTensor(F32), ac.LocalTensor(F32)
    source, target = queue(pipe, "in", VECIN, 2, depth=0), queue(pipe, "out", VECOUT, 2, depth=0)
    for start in range(0, 256, 64):
        source.AllocTensor(a)
        ac.DataCopy(a, x[start], 64)  # other
        if not bug:
            source.EnQue(a)
            source.DeQue(a)
        target.AllocTensor(b)
        ac.Add(b, a, a, 64)  # here
        source.FreeTensor(a)
        target.EnQue(b)
        target.DeQue(b)
        ac.DataCopy(y[start], b, 64)
        target.FreeTensor(b)


@pytest.mark.parametrize(("soc", "kind"), [(OLD, "deadlock"), (NEW, "queue-misuse")])
def test_a_queue_of_depth_0_without_its_enque(soc, kind):
    def kernel(x, y, ws, _):
        que, a = queue(ac.TPipe(), "in", depth=0), ac.LocalTensor(F32)
        que.AllocTensor(a)
        que.DeQue(a)

    assert kinds(kernel, soc=soc) == [kind]


@catches("deadlock", "all 8 are taken", on=(OLD,))
def test_queues_of_depth_0_keep_their_event_ids(x, y, ws, bug):
    ac.TPipe().InitBuffer(ac.TQue(VECIN, 0), 8 + bug, 32)  # here


@catches("unsupported", "has depth 0, so its AllocTensor takes a tensor")
def test_a_queue_of_depth_0_asked_for_a_new_tensor(x, y, ws, bug):
    que = queue(ac.TPipe(), "in", depth=1 - bug)
    que.FreeTensor(que.AllocTensor(F32))  # here


@catches("race", "no MTE2_MTE3 event", gives=np.arange(64))
def test_a_que_sync_the_wrong_way_round(x, y, ws, bug):
    a = ac.LocalMemAllocator().Alloc(F32, 64)
    sync = ac.TQueSync(*(ac.PIPE_MTE2, ac.PIPE_MTE3)[:: -1 if bug else 1])
    ac.DataCopy(a, x, 64)  # other
    sync.SetFlag(0)
    sync.WaitFlag(0)
    ac.DataCopy(y, a, 64)  # here


@catches("deadlock", "WaitFlag S_MTE3 1 waits for ever")
def test_a_que_sync_with_another_id(x, y, ws, bug):
    sync = ac.TQueSync(ac.PIPE_S, ac.PIPE_MTE3)
    sync.SetFlag(0)
    sync.WaitFlag(int(bug))  # here


@catches("misaligned", "UB address 20")
def test_an_allocator_rounds_nothing_up(x, y, ws, bug):
    allocator = ac.LocalMemAllocator(ac.Hardware.UB)
    allocator.Alloc(VECIN, F32, 5 if bug else 8)
    assert allocator.GetCurAddr() == (20 if bug else 32)
    ac.Duplicate(allocator.Alloc(F32, 8), 0, 8)  # here


@catches("race", "no S_V event", auto_sync=False)
def test_a_data_sync_barrier_for_the_wrong_memory(x, y, ws, bug):
    a = scratch(a=8)
    a.SetValue(0, 1)  # other
    ac.DataSyncBarrier(ac.MemDsbT.DDR if bug else ac.MemDsbT.UB)
    ac.Abs(a, a, 1)  # here


@catches("race", "no MTE2_V event")
def test_a_data_sync_barrier_waits_for_no_copy(x, y, ws, bug):
    a = scratch(a=8)
    ac.DataCopy(a, x, 8)  # other
    ac.DataSyncBarrier(ac.MemDsbT.ALL) if bug else event(EVENT.MTE2_V)
    ac.Abs(a, a, 8)  # here


@catches("out-of-bounds", "SPM buffer of 256 B", gives=np.arange(32))
def test_spilling_past_the_spm_buffer(x, y, ws, bug):
    pipe = ac.TPipe()
    a = scratch(pipe=pipe, a=32)
    pipe.InitSpmBuffer(ws, 256)
    ac.DataCopy(a, x, 32)
    pipe.WriteSpmBuffer(a, 32, 32 + 8 * bug)  # here
    ac.Duplicate(a, 0, 32)
    pipe.ReadSpmBuffer(a, ac.DataCopyParams(2, 2, 0, 0), 32)
    ac.DataCopy(y, a, 32)


@catches("race", "no PipeBarrier(PIPE_MTE3)", size=5000, gives=[0] * 64 + [5] * 4936)
def test_a_store_over_init_output(x, y, ws, bug):
    a = scratch(a=64)
    ac.InitOutput(y[2500], 2500, 5)
    ac.InitOutput(y, 2500, 5)  # other
    ac.Duplicate(a, 0, 64)
    event(EVENT.V_MTE3) if bug else drain()
    ac.DataCopy(y, a, 64)  # here


def locked(pipe, mutex, call, *arguments):
    ac.Mutex.Lock(pipe, mutex)
    call(*arguments)
    ac.Mutex.Unlock(pipe, mutex)


@pytest.mark.parametrize(("bug", "found"), [(False, set()), (True, {"race"})])
def test_double_buffering_by_mutexes(bug, found, dry):
    def kernel(x, y, ws, _):
        tiles, ids = scratch(a=64, b=64), (ac.AllocMutexID(), ac.AllocMutexID())
        for i in range(4):
            a, mutex = tiles[i % 2], ids[i % 2]
            locked(ac.PIPE_MTE2, mutex, ac.DataCopy, a, x[64 * i], 64)
            locked(ac.PIPE_V, mutex, ac.Add, a, a, a, 64)
            locked(ac.PIPE_MTE3, ids[0] if bug else mutex, ac.DataCopy, y[64 * i], a, 64)
        for mutex in ids:
            ac.ReleaseMutexID(mutex)

    run = simulate(kernel, soc=NEW, dry=dry)
    assert {finding.kind for finding in run.findings} == found
    if not bug and not dry:
        np.testing.assert_array_equal(run.outputs["y"], 2 * np.arange(256))


def test_a_mutex_does_not_order_a_pipe_with_itself():
    def kernel(x, y, ws, barrier):
        a = scratch(a=64)
        for _ in range(2):
            locked(ac.PIPE_MTE2, 0, ac.DataCopy, a, x, 64)
            if barrier:
                ac.PipeBarrier(ac.PIPE_MTE2)

    assert (kinds(kernel, False, soc=NEW), kinds(kernel, True, soc=NEW)) == (["race"], [])


@pytest.mark.parametrize(
    ("calls", "found"),
    [
        ("Lock V, Unlock V, Lock MTE2, Unlock MTE2", []),
        ("Unlock V", ["deadlock"]),
        ("Lock V, Lock MTE2, Unlock MTE2", ["deadlock"]),
        ("Lock V, Unlock MTE2", ["deadlock"]),
        ("Lock V", ["leftover"]),
    ],
)
def test_locks_come_in_pairs(calls, found):
    def kernel(x, y, ws, _):
        for call, pipe in map(str.split, calls.split(", ")):
            getattr(ac.Mutex, call)(ac.pipe_t[f"PIPE_{pipe}"], 0)

    assert kinds(kernel, soc=NEW) == found
    assert kinds(kernel, soc=OLD) == ["unsupported"]


def test_mutex_ids_are_shared_with_queues():
    def kernel(x, y, ws, own):
        queue(ac.TPipe(), "in", buffers=2)
        assert ac.AllocMutexID() == 2
        locked(ac.PIPE_V, own, drain)

    assert (kinds(kernel, 1, soc=NEW), kinds(kernel, 2, soc=NEW)) == (["suspicious"] * 2, [])
    assert kinds(lambda *_: [ac.AllocMutexID() for _ in range(28)], soc=NEW) == []
    assert kinds(lambda *_: [ac.AllocMutexID() for _ in range(29)], soc=NEW) == ["deadlock"]
