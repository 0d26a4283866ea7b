"""Inputs and chip rules for the tests of the numerics, and a way to call a value function."""

from dataclasses import replace

import numpy as np
from twins.rounding import FORMATS, assert_same_bits

from npusim.numerics.rules import Rules

A2 = Rules("estimate", False, False, False, "sequential", "keep", "memory")
A5 = Rules("divide", True, True, True, "folded", "zero", "register")
SATURATING = replace(A2, saturate=True)
WRAPPING = replace(A2, wrap_casts=True)


def every(dtype):
    """Every value of an 8- or 16-bit type."""
    dtype = np.dtype(dtype)
    count = 16 if dtype.name == "int4" else 256**dtype.itemsize
    return np.arange(count, dtype=f"u{dtype.itemsize}").view(dtype)


def random_bits(dtype, count, seed=0):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype).copy()


def edges(dtype):
    """Edge exponents crossed with edge fractions, in both signs."""
    dtype = np.dtype(dtype)
    width, bits = 8 * dtype.itemsize, FORMATS[dtype][0]
    top = 2 ** (width - 1 - bits) - 1
    exponents, fractions = (0, 1, top // 2, top - 1, top), (0, 1, 2 ** (bits - 1), 2**bits - 1)
    patterns = [s << width - 1 | e << bits | f for s in (0, 1) for e in exponents for f in fractions]
    return np.array(patterns, f"u{dtype.itemsize}").view(dtype)


def operands(dtype, arity, count=1500):
    """Arrays that hold every combination of edge values, any bits at all, and values of like size."""
    values = edges(dtype)[:: 1 if arity < 3 else 2]
    ordinary = np.random.default_rng(1).uniform(-4, 4, (arity, count)).astype(dtype)
    grids = np.meshgrid(*[values] * arity)
    return [
        np.concatenate([g.ravel(), random_bits(dtype, count, i), ordinary[i]]) for i, g in enumerate(grids)
    ]


def call(function, dtype, *sources):
    """The result of a value function, which must leave its sources alone and work in place on each."""
    before = [source.tobytes() for source in sources]
    out = np.empty(sources[0].size, dtype)
    with np.errstate(all="ignore"):
        function(*sources, out)
        assert [source.tobytes() for source in sources] == before
        for i, source in enumerate(sources):
            if source.ndim:
                memory = np.zeros(max(source.nbytes, out.nbytes), np.uint8)
                shared, result = memory[: source.nbytes].view(source.dtype), memory[: out.nbytes].view(dtype)
                shared[...] = source
                function(*sources[:i], shared, *sources[i + 1 :], result)
                assert_same_bits(result, out, sources[0])
    return out
