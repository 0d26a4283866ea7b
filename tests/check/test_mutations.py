"""A sample of benchmarks/mutations.py."""

import importlib
from pathlib import Path

import pytest

import npusim


@pytest.fixture
def mutations(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("mutations")


def test_every_mutation_still_applies(mutations):
    assert len(mutations.MUTATIONS) >= 40
    for mutation in mutations.MUTATIONS:
        compile(mutations.mutated_text(mutation), mutation.file, "exec")


@pytest.mark.parametrize(
    ("old", "kind", "shape"),
    [
        ("(4, 1): 7", "ub-overflow", (1025,)),  # where double buffering begins
        ("if x.size == 0:", "unwritten-output", (1,)),
        ("x[index * n]", "mismatch", (49, 2)),  # a core's second row; the softmax of one element is always 1
    ],
)
def test_a_planted_fault_is_found_at_its_smallest_shape(mutations, tmp_path, old, kind, shape):
    number = [mutation.old for mutation in mutations.MUTATIONS].index(old)
    failure = npusim.check(mutations.mutant(number, tmp_path), fail_fast=True, effort=0.1).failures[0]
    assert (failure.finding.kind, failure.shape) == (kind, shape)
