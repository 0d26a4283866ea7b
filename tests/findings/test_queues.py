"""The states of a queue's buffers, event ids, flags, and what a kernel leaves behind."""

from findings.harness import (
    EVENT,
    F32,
    NEW,
    OLD,
    VECIN,
    VECOUT,
    assert_finding,
    catches,
    correct,
    drain,
    filled,
    queue,
    scratch,
    simulate,
)

from npusim import ascendc as ac


@catches("queue-misuse", "Adds uses 'que' after FreeTensor")
def test_use_after_free(x, y, ws, bug):
    que = queue(ac.TPipe(), "que")
    a = que.AllocTensor(F32)
    ac.Adds(a[8], a[8], 1, 8)
    que.FreeTensor(a)  # other
    if bug:
        ac.Adds(a[8], a[8], 1, 8)  # here


@catches("queue-misuse", "FreeTensor on 'que' (buffer 0) after FreeTensor")
def test_double_free(x, y, ws, bug):
    que = queue(ac.TPipe(), "que", buffers=2)
    a, b = que.AllocTensor(F32), que.AllocTensor(F32)
    que.FreeTensor(a)  # other
    que.FreeTensor(a if bug else b)  # here


@catches("queue-misuse", "FreeTensor on 'second' with a tensor of 'first'")
def test_the_wrong_queue(x, y, ws, bug):
    pipe = ac.TPipe()
    first, second = queue(pipe, "first"), queue(pipe, "second")
    a = first.AllocTensor(F32)
    (second if bug else first).FreeTensor(a)  # here


@catches("queue-misuse", "EnQue on 'que' with a tensor of 'a'")
def test_a_tbuf_goes_through_no_queue(x, y, ws, bug):
    pipe = ac.TPipe()
    que, a = queue(pipe, "que"), scratch(pipe=pipe, a=8)
    que.EnQue(a if bug else que.AllocTensor(F32))  # here
    que.FreeTensor(que.DeQue())


@catches("queue-misuse", "EnQue on 'que' after EnQue")
def test_a_tensor_is_enqueued_again_only_after_deque(x, y, ws, bug):
    que = queue(ac.TPipe(), "que", depth=2)
    a = que.AllocTensor(F32)
    que.EnQue(a)  # other
    if not bug:
        que.DeQue()
    que.EnQue(a)  # here
    que.FreeTensor(que.DeQue())


@catches("queue-misuse", "'que', which is full: its depth is 1")
def test_a_full_queue(x, y, ws, bug):
    que = queue(ac.TPipe(), "que", buffers=2, depth=2 - bug)
    for _ in range(2):
        que.EnQue(que.AllocTensor(F32))  # here
    for _ in range(2):
        que.FreeTensor(que.DeQue())


@catches("queue-misuse", "DeQue on 'que', which is empty")
def test_an_empty_queue(x, y, ws, bug):
    que = queue(ac.TPipe(), "que")
    a = que.AllocTensor(F32)
    if not bug:
        que.EnQue(a[8])
    que.FreeTensor(que.DeQue()[8])  # here


@catches("queue-misuse", "'que', which is still enqueued")
def test_free_without_deque(x, y, ws, bug):
    que = queue(ac.TPipe(), "que")
    a = que.AllocTensor(F32)
    if bug:
        que.EnQue(a)  # other
    que.FreeTensor(a)  # here


@catches("queue-misuse", "call InitBuffer")
def test_a_queue_without_memory(x, y, ws, bug):
    que = ac.TQue(VECIN, 1) if bug else queue(ac.TPipe(), "que")
    que.FreeTensor(que.AllocTensor(F32))  # here


@catches("queue-misuse", "TBuf that has no memory")
def test_a_tbuf_without_memory(x, y, ws, bug):
    buffer = ac.TBuf()
    if not bug:
        ac.TPipe().InitBuffer(buffer, 32)
    buffer.Get(F32)  # here


@catches("queue-misuse", "before the kernel has made a TPipe")
def test_no_pipe_yet(x, y, ws, bug):
    if not bug:
        ac.TPipe()
    ac.GetTPipePtr()  # here


@catches(
    "deadlock",
    "AllocTensor on 'que' waits for ever",
    "none of its 2 buffers",
    "dequeued since test_queues.py:",
)
def test_a_dropped_free(x, y, ws, bug):
    que = queue(ac.TPipe(), "que", buffers=2)
    for _ in range(3):
        que.EnQue(que.AllocTensor(F32))  # here
        a = que.DeQue()
        if not bug:
            que.FreeTensor(a)


@catches("deadlock", "all 8 MTE3_V event ids", "at VECOUT", "q0, q1, q2, q3", on=[OLD])
def test_a_fifth_double_buffered_queue(x, y, ws, bug):
    pipe = ac.TPipe()
    queues = [queue(pipe, f"q{i}", VECOUT, 2) for i in range(4 + bug)]
    queues += [queue(pipe, f"in{i}", VECIN, 2) for i in range(4)]
    for que in queues * 3:
        que.FreeTensor(que.AllocTensor(F32))  # here


@catches("deadlock", "all 8 V_MTE2 event ids", on=[OLD])
def test_free_all_event_returns_the_ids(x, y, ws, bug):
    pipe = ac.TPipe()
    for i in range(9):
        que = queue(pipe, f"q{i}")
        que.FreeTensor(que.AllocTensor(F32))  # here
        if not bug:
            que.FreeAllEvent()


@catches("deadlock", "makes 29 queue buffers", "28 mutex ids", on=[NEW])
def test_the_950_has_a_mutex_for_each_queue_buffer(x, y, ws, bug):
    pipe = ac.TPipe()
    scratch(pipe=pipe, a=8)
    for _ in range(28 + bug):
        pipe.InitBuffer(ac.TQue(VECIN, 1), 1, 32)  # here


@correct()
def test_reset_returns_ids_and_buffers(x, y, ws):
    pipe = ac.TPipe()
    for _ in range(10):
        que = queue(pipe, "que", buffers=8, size=16384)
        for _ in range(8):
            que.FreeTensor(que.AllocTensor(F32))
        pipe.Reset()


@catches("deadlock", "all 8 ids of V_S are taken")
def test_event_ids_that_are_never_released(x, y, ws, bug):
    pipe = ac.TPipe()
    for _ in range(9):
        taken = pipe.AllocEventID(EVENT.V_S)  # here
        if not bug:
            pipe.ReleaseEventID(EVENT.V_S, taken)


@catches("suspicious", "V_S 0, which was not allocated", severity="warning")
def test_releasing_an_id_that_was_only_fetched(x, y, ws, bug):
    pipe = ac.TPipe()
    pipe.ReleaseEventID(EVENT.V_S, (pipe.FetchEventID if bug else pipe.AllocEventID)(EVENT.V_S))  # here


@catches("deadlock", "SetFlag V_MTE3 0 again")
def test_two_fetches_give_the_same_id(x, y, ws, bug):
    pipe = ac.TPipe()
    first, second = ((pipe.FetchEventID if bug else pipe.AllocEventID)(EVENT.V_MTE3) for _ in range(2))
    ac.SetFlag(EVENT.V_MTE3, first)  # other
    ac.SetFlag(EVENT.V_MTE3, second)  # here
    ac.WaitFlag(EVENT.V_MTE3, first)
    ac.WaitFlag(EVENT.V_MTE3, second)


@catches("deadlock", "WaitFlag V_MTE2 1 waits for ever", "flags that are up: MTE2_V 1")
def test_a_wait_for_the_opposite_event(x, y, ws, bug):
    ac.SetFlag(EVENT.MTE2_V, 1)
    ac.WaitFlag(EVENT.V_MTE2 if bug else EVENT.MTE2_V, 1)  # here


@catches("suspicious", "V_MTE2 0, while the queue of 'que'", severity="warning", on=[OLD])
def test_a_fixed_id_that_a_queue_is_using(x, y, ws, bug):
    pipe = ac.TPipe()
    que = queue(pipe, "que")
    que.FreeTensor(que.AllocTensor(F32))
    chosen = 0 if bug else pipe.FetchEventID(EVENT.V_MTE2)
    ac.SetFlag(EVENT.V_MTE2, chosen)  # here
    ac.WaitFlag(EVENT.V_MTE2, chosen)


@catches("portability", "event id 6 is reserved", severity="note")
def test_a_reserved_event_id(x, y, ws, bug):
    for call in (ac.SetFlag, ac.WaitFlag):
        call(EVENT.V_S, 5 + bug)  # here


@catches("leftover", "'que' still dequeued", severity="warning")
def test_a_buffer_that_is_still_held(x, y, ws, bug):
    que = queue(ac.TPipe(), "que")
    que.EnQue(que.AllocTensor(F32))
    a = que.DeQue()  # here
    if not bug:
        que.FreeTensor(a)


@catches("leftover", "flag MTE3_MTE2 0 still set", severity="warning")
def test_a_flag_from_the_last_round(x, y, ws, bug):
    a = scratch(a=8)
    ac.SetFlag(EVENT.MTE3_MTE2, 0)
    for offset in (0, 8):
        ac.WaitFlag(EVENT.MTE3_MTE2, 0)
        ac.DataCopy(a, x[offset], 8)
        drain()
        ac.DataCopy(y[offset], a, 8)
        ac.SetFlag(EVENT.MTE3_MTE2, 0)  # here
    if not bug:
        ac.WaitFlag(EVENT.MTE3_MTE2, 0)


@catches("leftover", "atomic mode still on", "SetAtomicNone", severity="warning")
def test_atomic_mode_left_on(x, y, ws, bug):
    a = filled()
    ac.SetAtomicAdd(F32)  # here
    ac.DataCopy(y, a, 8)
    if not bug:
        ac.DisableDmaAtomic()


@catches("leftover", "counter mode still on", "SetMaskNorm", severity="warning")
def test_counter_mode_left_on(x, y, ws, bug):
    ac.SetMaskCount()  # here
    if not bug:
        ac.SetMaskNorm()


def test_the_count_form_ends_counter_mode_only_on_the_910b(soc, dry):
    def kernel(x, y, ws, _):
        a = filled()
        ac.SetMaskCount()  # here
        ac.Duplicate(a, 0, 64)

    findings = simulate(kernel, soc=soc, dry=dry).findings
    assert len(findings) == (soc == NEW)
    for finding in findings:
        assert_finding(finding, "leftover", severity="warning")
