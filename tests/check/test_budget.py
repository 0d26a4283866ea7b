"""An endless loop ends, whatever it is made of, in a search and in a single run."""

import itertools

import pytest
from check.parts import elementwise, search, split, tiles

import npusim
from npusim.studies import run as single_run


def one_line():
    while True: pass  # fmt: skip  # noqa: E701


def looping(loop, where="kernel"):
    def tiling(ctx):
        if where == "tiling" and ctx.inputs["x"].size == 1:
            loop()
        return split(ctx)

    def stuck(data):
        return loop() if where == "kernel" and data.total == 1 else tiles(data)

    return elementwise(tiling=tiling, tiles=stuck)


@pytest.mark.parametrize("where", ["tiling", "kernel"])
def test_a_loop_on_one_line(where, monkeypatch):
    monkeypatch.setattr(single_run, "STALL_SECONDS", 0.2)
    op = looping(one_line, where)
    (in_run,) = npusim.run_operator(op, shape=(1,)).findings
    for finding in (in_run, search(op, fail_fast=True).failures[0].finding):
        assert finding.kind == "budget" and finding.source.startswith("while True: pass")


def test_a_slow_golden_function_is_no_endless_loop(monkeypatch):
    def golden(x):
        for _ in itertools.repeat(None, 20_000_000):
            pass
        return 2 * x

    monkeypatch.setattr(single_run, "STALL_SECONDS", 0.02)
    assert npusim.run_operator(elementwise(golden=golden), shape=(1,)).ok
