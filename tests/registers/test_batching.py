"""Batched loops and reused traces give what plain interpretation gives."""

import random

import numpy as np
import pytest
from registers.harness import F16, F32, I32, I64, U8, U16, U32, Reg, first, load, store

import npusim
from npusim import ascendc as ac
from npusim.ascendc.regbase.engine import program
from npusim.machine.context import current_core

SIZE = 2048
TRAIT = Reg.CastTrait(Reg.RegLayout.ZERO, roundMode=ac.RoundMode.CAST_RINT)
LOADS = [
    Reg.LoadDist[f"DIST_{name}"] for name in ("NORM", "NORM", "BRC_B32", "UNPACK_B16", "DS_B16", "E2B_B32")
]
STORES = [Reg.StoreDist[f"DIST_{name}"] for name in ("NORM", "NORM", "PACK_B32", "FIRST_ELEMENT_B32")]


def random_instruction(rng, wild):
    """A function of the registers, the masks, the pointers and the round."""
    a, b, c = (rng.randrange(4) for _ in range(3))
    m, buffer, step = (
        rng.choice((0, 0, 1, 2)),
        rng.randrange(3),
        rng.choice((64, 64, 8, 0, 72 if wild else 32)),
    )
    loads, stores, count = rng.choice(LOADS), rng.choice(STORES), rng.randrange(1, 65)
    barrier = rng.choice([("STORE", "LOAD"), ("LOAD", "STORE"), ("STORE", "STORE"), ("ALL", "ALL")])

    def indices(r):
        index = Reg.RegTensor(U32)
        Reg.ShiftRights(index, r[b].ReinterpretCast(U32), 22 if wild else 25, Reg.CreateMask(U32))
        return index

    def unaligned_copy(r, k, p, i):
        Reg.Load(r[a], p[buffer] + (i * count + 3))
        Reg.Store(p[(buffer + 1) % 3] + (i * count + 1), r[a], count)

    def wide(r, k, p, i):
        pair = Reg.RegTensor(I64, regTrait=Reg.RegTraitNumTwo)
        Reg.Cast(pair, r[b].ReinterpretCast(I32), k[m])
        Reg.Mul(pair, pair, pair, k[m])
        Reg.Move(r[a], pair.reg[1].ReinterpretCast(F32))

    loading = [lambda r, k, p, i: Reg.LoadAlign(r[a], p[buffer] + i * step, dist=loads)]
    storing = [lambda r, k, p, i: Reg.StoreAlign(p[buffer] + i * step, r[a], k[m], dist=stores)]
    others = [
        lambda r, k, p, i: Reg.Add(r[a], r[b], r[c], k[m]),
        lambda r, k, p, i: Reg.Max(r[a], r[b], r[c], k[m], mode=Reg.MaskMergeMode.MERGING),
        lambda r, k, p, i: Reg.Muls(r[a], r[b], i + 0.5, k[m]),
        lambda r, k, p, i: Reg.MulAddDst(r[a], r[b], r[c], k[m]),
        lambda r, k, p, i: Reg.Cast(r[a].ReinterpretCast(F16), r[b], k[m], trait=TRAIT),
        lambda r, k, p, i: Reg.Cast(r[a], r[b].ReinterpretCast(F16), k[m], trait=TRAIT),
        lambda r, k, p, i: Reg.Compare(k[2], r[b], r[c], k[m], mode=ac.CMPMODE.LT),
        lambda r, k, p, i: Reg.And(k[2], k[2], k[0], k[1]),
        lambda r, k, p, i: Reg.Select(r[a], r[b], r[c], k[m]),
        lambda r, k, p, i: Reg.Reduce(r[a], r[b], k[m]),
        lambda r, k, p, i: Reg.ReduceDataBlock(r[a], r[b], k[m], type=ac.ReduceType.MAX),
        lambda r, k, p, i: Reg.Duplicate(r[a], r[b], k[m]),
        lambda r, k, p, i: Reg.Interleave(r[a], r[(a + 1) % 4], r[b], r[c]),
        lambda r, k, p, i: Reg.Pack(r[a].ReinterpretCast(U16), r[b].ReinterpretCast(U32)),
        lambda r, k, p, i: Reg.Squeeze(r[a], r[b], k[m]),
        lambda r, k, p, i: Reg.Gather(r[a], p[buffer], indices(r), k[m]),
        lambda r, k, p, i: Reg.Scatter(p[buffer], r[a], indices(r), k[m]),
        lambda r, k, p, i: Reg.StoreAlign(p[buffer] + i * 8, k[m]),
        lambda r, k, p, i: Reg.LoadAlign(k[2], p[buffer] + i * 8),
        lambda r, k, p, i: Reg.StoreAlign(Reg.DataCopyMode.DATA_BLOCK_COPY, p[buffer] + i * 8, r[a], 7, k[m]),
        lambda r, k, p, i: Reg.LocalMemBar(*(Reg.MemType[f"VEC_{side}"] for side in barrier)),
        unaligned_copy,
        wide,
    ]
    return rng.choice(rng.choice((loading, storing, others, others)))


def random_function(seed):
    rng = random.Random(seed)
    wild = seed % 4 == 0
    loops = [
        (rng.randint(2, 9 if wild else 6), [random_instruction(rng, wild) for _ in range(rng.randint(3, 8))])
        for _ in range(rng.randint(1, 2))
    ]

    def function(*pointers):
        registers = [load(pointers[0] + 64 * i) if i or not wild else Reg.RegTensor(F32) for i in range(4)]
        masks = [Reg.MaskReg(), Reg.CreateMask(F32), first(F32, 9)]
        for rounds, body in loops:
            count = rounds * 64 - 17
            for i in range(rounds):
                masks[0], count = Reg.UpdateMask(F32, count)
                for instruction in body:
                    instruction(registers, masks, pointers, i)
        for i, register in enumerate(registers):
            store(pointers[3] + 64 * i, register)

    return function


def outcome(seed, caches, dry=False):
    """UB's defined bits after each of three calls, on other data each time, and the findings."""
    function, snapshots = random_function(seed), []

    def kernel(x):
        tensors = [ac.LocalTensor(F32, ac.TPosition.VECCALC, SIZE * i, SIZE // 4) for i in range(4)]
        ub = current_core().ub
        for call, filled in enumerate((300, 512, 512)):
            for i, tensor in enumerate(tensors[:3]):
                ac.DataCopy(tensor, x[512 * (call + i)], filled // 8 * 8)
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.asc_vf_call(function, *[ac.ubuf(F32, tensor) for tensor in tensors])
            ac.PipeBarrier(ac.PIPE_ALL)
            undefined = ub.undefined[: 8 * SIZE].copy()
            snapshots.append((undefined.tobytes(), dry or (ub.data[: 8 * SIZE] & ~undefined).tobytes()))

    x = npusim.Spec((2560,), F32) if dry else np.random.default_rng(seed).normal(size=2560).astype(F32)
    options = npusim.Options(soc="ascend950", on_fault="report", record="none", caches=caches)
    findings = npusim.launch(kernel, x, options=options).findings
    return snapshots, sorted({(finding.kind, finding.line) for finding in findings})


@pytest.mark.parametrize("seed", range(60))
def test_batched_and_plain_runs_agree(seed):
    dry = seed % 10 == 9
    assert outcome(seed, True, dry) == outcome(seed, False, dry)


def counted(monkeypatch, kernel, **options):
    """The programs that a launch makes ready, and how often it records a function."""
    programs, recordings, make = [], [], program.Program.__init__
    monkeypatch.setattr(program.Program, "__init__", lambda self, *a: make(self, *a) or programs.append(self))
    monkeypatch.setattr("npusim.ascendc.regbase.scope.report_unfinished", recordings.append)
    out = np.zeros(3 * 512, F32)
    npusim.launch(kernel, out, options=npusim.Options(soc="ascend950", **options))
    return programs, len(recordings), out.reshape(3, -1)[:, 0].tolist()


def filling(function, between=lambda call: None, scalars=lambda call: ()):
    def kernel(out):
        tensor = ac.LocalTensor(F32, ac.TPosition.VECCALC, 0, 512)
        for call in range(3):
            between(call)
            ac.asc_vf_call(function, ac.ubuf(F32, tensor), *scalars(call))
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.DataCopy(out[512 * call], tensor, 512)
            ac.PipeBarrier(ac.PIPE_ALL)

    return kernel


def fill(p, value=1):
    register = Reg.RegTensor(F32)
    for i in range(8):
        Reg.Duplicate(register, value, Reg.CreateMask(U8))
        store(p + 64 * i, register)


def test_a_pure_function_is_recorded_once_and_its_loop_is_one_batch(monkeypatch):
    if not npusim.Options().caches:
        pytest.skip("caches are off")
    (made,), recordings, values = counted(monkeypatch, filling(fill))
    assert recordings == 1 and values == [1, 1, 1] and [len(batch.steps) for batch in made.batches] == [8]


def test_with_caches_off_every_call_is_interpreted(monkeypatch):
    programs, recordings, _ = counted(monkeypatch, filling(fill), caches=False)
    assert recordings == 3 and all(len(batch.steps) == 1 for made in programs for batch in made.batches)


GLOBAL = 0
BOX = [0]


class Settings:
    value = 0


def set_everything(call):
    globals()["GLOBAL"] = BOX[0] = Settings.value = fill.__globals__["np"].changing = call


def counting():
    calls = -1

    def function(p):
        nonlocal calls
        calls += 1
        fill(p, calls)

    return function


def helper():
    return GLOBAL


@pytest.mark.parametrize(
    "function",
    [
        lambda p: fill(p, GLOBAL),
        lambda p: fill(p, BOX[0]),
        lambda p: fill(p, Settings.value),
        lambda p: fill(p, np.changing),
        lambda p: fill(p, helper()),
        lambda p: fill(p, sum(GLOBAL for _ in range(1))),
        lambda p, box=BOX: fill(p, box[0]),
        counting(),
    ],
    ids=["global", "list", "attribute", "module", "helper", "generator", "default", "nonlocal"],
)
def test_a_function_that_reads_changing_state_is_not_reused(monkeypatch, function):
    monkeypatch.setattr(np, "changing", 0, raising=False)
    assert counted(monkeypatch, filling(function, set_everything))[2] == [0, 1, 2]


def test_arguments_that_are_equal_but_differ_are_told_apart(monkeypatch):
    values = counted(monkeypatch, filling(fill, scalars=lambda call: [(0, 0.0, -0.0)[call]]))[2]
    assert np.signbit(values).tolist() == [False, False, True]


def test_a_function_that_reads_a_scalar_or_prints_runs_every_time(monkeypatch, capsys):
    def set_first(call):
        ac.LocalTensor(F32, ac.TPosition.VECCALC, 0, 512).SetValue(0, call)

    assert counted(monkeypatch, filling(lambda p: fill(p, p[0]), set_first))[2] == [0, 1, 2]
    counted(monkeypatch, filling(lambda p: (fill(p), ac.printf("x"))))
    assert capsys.readouterr().out.count("x") == 3
