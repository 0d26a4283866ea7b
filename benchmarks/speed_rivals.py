"""The jobs of the speed benchmark, written for whole-array NumPy and for the other kernel interpreters."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

Job = Callable[[], np.ndarray]

F32 = np.float32
#: Pi in pieces that multiply exactly, and the sine's odd polynomial, highest power first (docs/library.md).
PI = F32(
    [3.140625, 9.670257568359375e-4, 6.2771141529083252e-7, 1.2164491636212915e-10, -1.0290623200529979e-13]
)
HALF_PI = F32([1.5707963705062866, -4.371139000189375e-8])
SINE = F32([2.604926501e-6, -1.980894471e-4, 8.333049340e-3, -0.1666665792])


def numpy_atan_grad(x: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """In float32 whatever the type of the inputs, as the kernel does."""
    with np.errstate(all="ignore"):
        x32 = x.astype(F32, copy=False)
        return (dy.astype(F32, copy=False) / (x32 * x32 + 1)).astype(x.dtype, copy=False)


def numpy_tan(x: np.ndarray) -> np.ndarray:
    """The vendor's polynomials for Sin and Cos."""
    k = np.rint(x * F32(1 / np.pi))
    sin = _sine(x - k * PI[0] - k * PI[1] - k * PI[2] - k * PI[3], k)
    k = np.rint(x * F32(1 / np.pi) + 0.5)
    cos = _sine(x - k * PI[0] - k * PI[1] + HALF_PI[0] - k * PI[2] - k * PI[3] - k * PI[4] + HALF_PI[1], k)
    return sin / np.clip(cos, -1, 1)


def _sine(r: np.ndarray, k: np.ndarray) -> np.ndarray:
    z, sign = r * r, np.floor(k * 0.5) * 4 + k * -2 + 1
    return ((((z * SINE[0] + SINE[1]) * z + SINE[2]) * z + SINE[3]) * z + 1) * r * sign


def numpy_batch_norm_stats(x: np.ndarray) -> np.ndarray:
    return np.stack([x.mean((0, 2, 3)), 1 / np.sqrt(x.var((0, 2, 3)) + 1e-5)])


def triton_atan_grad(x: np.ndarray, dy: np.ndarray, tile: int) -> Job:
    """One program a tile, in Triton's interpreter. `tile` must be a power of two."""
    os.environ["TRITON_INTERPRET"] = "1"
    global tl  # the interpreter looks for it among the kernel's globals
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, dy_ptr, dx_ptr, n, TILE: tl.constexpr):
        at = tl.program_id(0) * TILE + tl.arange(0, TILE)
        inside = at < n
        values = tl.load(x_ptr + at, mask=inside)
        tl.store(dx_ptr + at, tl.load(dy_ptr + at, mask=inside) / (values * values + 1.0), mask=inside)

    def job() -> np.ndarray:
        dx = torch.empty(x.size)
        kernel[(triton.cdiv(x.size, tile),)](torch.from_numpy(x), torch.from_numpy(dy), dx, x.size, TILE=tile)
        return dx.numpy()

    return job


def pallas_atan_grad(x: np.ndarray, dy: np.ndarray, tile: int) -> Job:
    """One grid step a tile, in Pallas's TPU interpreter, with its race check off."""
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax
    from jax.experimental import pallas
    from jax.experimental.pallas import tpu

    def kernel(x_ref: Any, dy_ref: Any, dx_ref: Any) -> None:
        values = x_ref[...]
        dx_ref[...] = dy_ref[...] / (values * values + 1.0)

    block = pallas.BlockSpec((tile,), lambda step: (step,))
    call = jax.jit(
        pallas.pallas_call(
            kernel,
            out_shape=jax.ShapeDtypeStruct(x.shape, x.dtype),
            grid=(x.size // tile,),
            in_specs=[block, block],
            out_specs=block,
            interpret=tpu.InterpretParams(),
        )
    )
    return lambda: np.asarray(call(x, dy))
