"""y = 3 * x, written for pyasc and declared as an Operator, so that `check`, `precision` and `tune` work on it."""

import numpy as np

import npusim

# In this block `import asc` gives npusim's front end. A module that holds the kernels can be imported here too.
with npusim.pyasc.install():
    import asc


@asc.jit
def scale_kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, length: int, TILE: asc.ConstExpr[int]):
    source, target = asc.GlobalTensor(), asc.GlobalTensor()
    source.set_global_buffer(x)
    target.set_global_buffer(y)
    pipe = asc.TPipe()
    inbox = asc.TQue(asc.TPosition.VECIN, 2)
    outbox = asc.TQue(asc.TPosition.VECOUT, 2)
    pipe.init_buffer(inbox, 2, TILE * x.dtype.sizeof())
    pipe.init_buffer(outbox, 2, TILE * y.dtype.sizeof())
    for start in range(asc.get_block_idx() * TILE, length, asc.get_block_num() * TILE):
        count = TILE if length - start > TILE else length - start
        loaded = inbox.alloc_tensor(x.dtype)
        asc.data_copy(loaded, source[start:], count=count)
        inbox.enque(loaded)
        ready = inbox.deque(x.dtype)
        scaled = outbox.alloc_tensor(y.dtype)
        asc.muls(scaled, ready, 3.0, count=count)
        inbox.free_tensor(ready)
        outbox.enque(scaled)
        finished = outbox.deque(y.dtype)
        asc.data_copy(target[start:], finished, count=count)
        outbox.free_tensor(finished)


def tiling(ctx):
    x = ctx.inputs["x"]
    if x.nbytes % 32 or x.size > 2**30:
        raise npusim.InputError("x must be whole blocks of 32 B, and at most 2^30 elements")
    tile = npusim.floor_align(ctx.soc.ub_size // 4 // x.dtype.itemsize, 32)
    cores = min(ctx.soc.vector_cores, max(1, npusim.ceil_div(x.size, tile)))
    return npusim.Tiling(cores, {"length": x.size, "TILE": tile})


scale = npusim.Operator(
    "scale",
    inputs=("x",),
    outputs=("y",),
    dtypes=(np.float32, np.float16),
    tiling=tiling,
    kernel=scale_kernel,
    golden=lambda x: 3 * x,
    cases=[(64, 1024)],
)
