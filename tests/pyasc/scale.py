"""A pyasc program: y = 3 * x, with queues. Its argument is the number of elements."""

import sys

import asc
import asc.lib.runtime as rt
import numpy as np
from asc.runtime import config

CORES, TILE = 4, 64


@asc.jit
def scale_tile(source, target, inbox, outbox, factor: float):
    loaded = inbox.alloc_tensor(source.dtype)
    asc.data_copy(loaded, source, count=TILE)
    inbox.enque(loaded)
    ready = inbox.deque(source.dtype)
    scaled = outbox.alloc_tensor(target.dtype)
    asc.muls(scaled, ready, factor, count=TILE)
    inbox.free_tensor(ready)
    outbox.enque(scaled)
    finished = outbox.deque(target.dtype)
    asc.data_copy(target, finished, count=TILE)
    outbox.free_tensor(finished)


@asc.jit
def scale(x: asc.GlobalAddress, y: asc.GlobalAddress, length: int, BUFFERS: asc.ConstExpr[int]):
    source, target = asc.GlobalTensor(), asc.GlobalTensor()
    source.set_global_buffer(x)
    target.set_global_buffer(y)
    pipe = asc.TPipe()
    inbox = asc.TQue(asc.TPosition.VECIN, BUFFERS)
    outbox = asc.TQue(asc.TPosition.VECOUT, BUFFERS)
    pipe.init_buffer(que=inbox, num=BUFFERS, len=TILE * x.dtype.sizeof())
    pipe.init_buffer(outbox, BUFFERS, TILE * y.dtype.sizeof())
    for start in range(asc.get_block_idx() * TILE, length, asc.get_block_num() * TILE):
        scale_tile(source[start:], target[start:], inbox, outbox, 3.0)


if __name__ == "__main__":
    config.set_platform(config.Backend.Model, config.Platform.Ascend910B3)
    x = np.arange(int(sys.argv[1]), dtype=np.float32)
    y = np.zeros_like(x)
    scale[CORES, rt.current_stream()](x, y, x.size, BUFFERS=2)
    assert np.array_equal(y, 3 * x)
    print("done with", sys.argv[1:])
