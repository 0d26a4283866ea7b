"""Random kernels, judged a second time by slow models that keep every element and every edge."""

import random

import numpy as np
import pytest
from findings.harness import EVENT, F32, NO_PAD, OLD, drain, event, exactly, scratch, simulate

import npusim
from npusim import ascendc as ac

CORES, SIZE = 4, 32


def random_moves(rng):
    """A few (call, dst, src, offsets, count), from which every core draws again and again."""
    calls = ["fill", "abs", "abs", "load", "load undefined", "scalar"]
    return [
        (
            rng.choice(calls),
            *rng.sample(range(3), 2),
            rng.choice([0, 8]),
            rng.choice([0, 8]),
            rng.choice([3, 8, 24]),
        )
        for _ in range(8)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_exactly_the_undefined_elements_are_reported(dry, seed):
    rng = random.Random(seed)
    moves = random_moves(rng)
    programs = [rng.choices(moves, k=30) for _ in range(CORES)]
    verdicts = []

    def kernel(x, y, ws, _):
        tensors, defined = scratch(a=SIZE, b=SIZE, c=SIZE), np.zeros((3, SIZE), bool)
        for call, dst, src, to, at, count in programs[ac.GetBlockIdx()]:
            out, source = tensors[dst][to], tensors[src][at]
            if call == "fill":
                ac.Duplicate(out, 1, count)
                defined[dst, to : to + count] = True
            elif call == "abs":
                ac.Abs(out, source, count)
                defined[dst, to : to + count] = defined[src, at : at + count]
            elif call == "scalar":
                out.SetValue(1, source.GetValue(2))
                defined[dst, to + 1] = defined[src, at + 2]
            else:
                ac.DataCopyPad(out, x if call == "load" else ws.ReinterpretCast(F32), exactly(count), NO_PAD)
                defined[dst, to : to + max(8, count)] = call == "load"
            drain()
            seen = [repr(tensors[dst].GetValue(i)) != "<undefined>" for i in range(SIZE)]
            verdicts.append(seen == defined[dst].tolist())

    assert not simulate(kernel, dry=dry, cores=CORES).findings
    assert verdicts == [True] * 30 * CORES


PIPES = ("S", "V", "MTE2", "MTE3")


def first_race(program):
    """The index of the first access that is unordered with an earlier one, with no help from the compiler."""
    finished = {pipe: set() for pipe in PIPES}  # what is sure to be over when the pipe's next work starts
    for index, step in enumerate(program):
        if step[0] == "event":
            _, source, target = step
            vouched = finished[source] | {i for i in range(index) if program[i][0] == source}
            for pipe in PIPES if target == "S" else [target]:
                finished[pipe] |= vouched
            continue
        pipe, writes, blocks = step
        for earlier, (other, wrote, touched) in enumerate(program[:index]):
            conflict = other != "event" and (writes or wrote) and set(blocks) & set(touched)
            if conflict and earlier not in finished[pipe] and (pipe, other) != ("S", "S"):
                return index
    return None


def random_step(rng):
    if rng.random() < 0.8:
        return ("event", *rng.sample(PIPES, 2))
    pipe, start = rng.choice(PIPES), rng.randrange(6)
    writes = rng.random() < 0.5 if pipe in "SV" else pipe == "MTE2"
    return (pipe, writes, range(start, start + (1 if pipe == "S" else rng.randint(1, 2))))


def test_exactly_the_unordered_accesses_are_reported():
    class Progress:
        step = None

    def kernel(x, y, ws, program):
        a, sink = scratch(a=64, sink=16 * len(program))
        for Progress.step, step in enumerate(program):
            if step[0] == "event":
                event(EVENT[f"{step[1]}_{step[2]}"])
                continue
            pipe, writes, blocks = step
            part, count, own = a[8 * blocks[0]], 8 * len(blocks), 16 * Progress.step
            if pipe == "S":
                part.SetValue(0, 1) if writes else part.GetValue(0)
            elif pipe == "V":
                ac.Duplicate(part, 1, count) if writes else ac.Abs(sink[own], part, count)
            else:
                ac.DataCopy(*((part, x) if writes else (ws.ReinterpretCast(F32)[own], part)), count)
        Progress.step = None

    rng, raced = random.Random(0), 0
    for _ in range(200):
        program = [random_step(rng) for _ in range(30)]
        try:
            simulate(kernel, program, soc=OLD, dry=True, workspace=2048, auto_sync=False, on_fault="raise")
        except npusim.KernelFault as fault:
            assert fault.finding.kind == "race"
            raced += 1
        assert Progress.step == first_race(program), program
    assert 40 < raced < 160
