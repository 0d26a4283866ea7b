"""Small operators for the tests of `check`. Each is correct until a keyword plants a fault in it."""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

TILE = 256
#: A chip on which a search is quick.
SMALL_CHIP = npusim.load_soc("ascend910b").replace(vector_cores=4)


def search(op, **keywords):
    """A short search. A test that needs long tensors asks for them."""
    return npusim.check(op, **{"soc": SMALL_CHIP, "effort": 0.03, "max_elements": 10_000} | keywords)


@dataclass(frozen=True)
class Split:
    total: int
    per_core: int


def split(ctx):
    size = ctx.outputs["y"].size
    per_core = max(8, npusim.ceil_align(npusim.ceil_div(size, ctx.soc.vector_cores), 8))
    return npusim.Tiling(npusim.ceil_div(size, per_core), Split(size, per_core))


def tiles(data):
    start = ac.GetBlockIdx() * data.per_core
    end = min(start + data.per_core, data.total)
    return ((offset, min(TILE, end - offset)) for offset in range(start, end, TILE))


class Pipeline:
    """Loads a tile of each source, calls `compute(result, *tiles, count)` and stores the result."""

    def __init__(self, sources, dtype, length=TILE):
        self.pipe, self.dtype = ac.TPipe(), dtype
        self.inputs = [ac.TQue(ac.TPosition.VECIN, 1) for _ in range(sources)]
        self.output = ac.TQue(ac.TPosition.VECOUT, 1)
        for queue in (*self.inputs, self.output):
            self.pipe.InitBuffer(queue, 1, max(1, length) * dtype.itemsize)

    def step(self, target, sources, count, compute, stored=None):
        loaded = []
        for queue, source in zip(self.inputs, sources, strict=True):
            tile = queue.AllocTensor(self.dtype)
            ac.DataCopyPad(tile, source, self.burst(count), ac.DataCopyPadExtParams())
            queue.EnQue(tile)
            loaded.append(queue.DeQue())
        result = self.output.AllocTensor(self.dtype)
        compute(result, *loaded, count)
        self.output.EnQue(result)
        for queue, tile in zip(self.inputs, loaded, strict=True):
            queue.FreeTensor(tile)
        result = self.output.DeQue()
        ac.DataCopyPad(target, result, self.burst(count if stored is None else stored))
        self.output.FreeTensor(result)

    def burst(self, count):
        return ac.DataCopyExtParams(1, count * self.dtype.itemsize, 0, 0, 0)


def buffers(*lengths):
    pipe, held = ac.TPipe(), [ac.TBuf() for _ in lengths]
    for buffer, length in zip(held, lengths, strict=True):
        pipe.InitBuffer(buffer, 4 * length)
    return [buffer.Get(np.float32) for buffer in held]


def copy(target, source, count, bursts=1):
    padding = [ac.DataCopyPadExtParams()] if isinstance(target, ac.LocalTensor) else []
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopyPad(target, source, ac.DataCopyExtParams(bursts, 4 * count, 0, 0, 0), *padding)
    ac.PipeBarrier(ac.PIPE_ALL)


def double(y, x, count):
    ac.Muls(y, x, 2.0, count)


def elementwise(compute=double, golden=lambda x: 2 * x, inputs=("x",), tiles=tiles, **keywords):
    def kernel(*arguments):
        *sources, y, _, data = arguments
        sources = [source for source in sources if source is not None]
        pipeline = Pipeline(len(sources), y.dtype)
        for offset, count in tiles(data):
            pipeline.step(y[offset], [source[offset] for source in sources], count, compute)

    keywords = {"dtypes": [np.float32], "tiling": split, "kernel": kernel} | keywords
    return npusim.Operator("elementwise", inputs=inputs, outputs=["y"], golden=golden, **keywords)


def tail_by_remainder(data):
    """A remainder of zero is taken for an empty last tile."""
    end = min((ac.GetBlockIdx() + 1) * data.per_core, data.total)
    return ((offset, count % TILE if offset + count == end else count) for offset, count in tiles(data))


def bias_add(checks=True, longest=1024, buffer=1024, **keywords):
    """y[r, c] = x[r, c] + bias[c]."""

    def tiling(ctx):
        rows, columns = ctx.inputs["x"].shape
        if checks and ctx.inputs["bias"].shape != (columns,):
            raise npusim.InputError("bias must have one element a column")
        if columns > longest:
            raise npusim.InputError("the rows are too long")
        return npusim.Tiling(min(max(rows, 1), ctx.soc.vector_cores), {"rows": rows, "columns": columns})

    def kernel(x, bias, y, workspace, data):
        pipeline, columns = Pipeline(2, x.dtype, buffer), data["columns"]
        for row in range(ac.GetBlockIdx(), data["rows"] if columns else 0, ac.GetBlockNum()):
            pipeline.step(y[row * columns], [x[row * columns], bias], columns, ac.Add)

    return npusim.Operator(
        "bias_add", inputs=("x", "bias"), outputs=["y"], dtypes=[np.float32], infer=lambda ctx: ctx.inputs["x"],
        tiling=tiling, kernel=kernel, golden=lambda x, bias: x + bias, **keywords,
    )  # fmt: skip


def take(shift=0, **keywords):
    """y[i] = table[index[i]], on the scalar unit."""

    def infer(ctx):
        if any(spec.ndim != 1 for spec in ctx.inputs.values()):
            raise npusim.InputError("both inputs are vectors")
        return npusim.Spec(ctx.inputs["index"].shape, np.float32)

    def kernel(table, index, y, workspace, size):
        for i in range(size):
            y.SetValue(i, table.GetValue(int(index.GetValue(i)) + shift))

    return npusim.Operator(
        "take", inputs=("table", "index"), outputs=["y"], infer=infer, kernel=kernel,
        dtypes=[{"table": np.float32, "index": np.int32, "y": np.float32}],
        tiling=lambda ctx: npusim.Tiling(1, ctx.inputs["index"].size),
        **{"golden": lambda table, index: table[index]} | keywords,
    )  # fmt: skip


def add_n(most=None):
    """The sum of a list of tensors; of the first `most` only, if that is given."""

    def kernel(xs, y, workspace, data):
        pipeline = Pipeline(2, y.dtype)
        sources = [xs.GetDataPtr(np.float32, i) for i in range(xs.GetSize())][:most]
        for offset, count in tiles(data):
            pipeline.step(y[offset], [sources[0][offset]] * 2, count, ac.Max)
            for source in sources[1:]:
                ac.PipeBarrier(ac.PIPE_ALL)
                pipeline.step(y[offset], [y[offset], source[offset]], count, ac.Add)

    return elementwise(golden=lambda xs: sum(xs), inputs=[npusim.Input("xs", many=True)], kernel=kernel)


def times_k(wrong_at=None):
    """y = k * x, where the tiling reads k."""

    def tiling(ctx):
        k = int(ctx.inputs["k"].value[0])
        return npusim.Tiling(split(ctx).block_dim, split(ctx).data, template={"K": k + (k == wrong_at)})

    def infer(ctx):
        if ctx.inputs["k"].shape != (1,) or ctx.inputs["x"].ndim != 1:
            raise npusim.InputError("x is a vector, and k is one number")
        return ctx.inputs["x"]

    def kernel(x, k, y, workspace, data, K):
        pipeline = Pipeline(1, x.dtype)
        for offset, count in tiles(data):
            pipeline.step(y[offset], [x[offset]], count, lambda y, x, n: ac.Muls(y, x, float(K), n))

    return elementwise(
        golden=lambda x, k: x * k[0], inputs=["x", npusim.Input("k", value=True, range=(1, 9))], infer=infer,
        dtypes=[{"x": np.float32, "k": np.int64, "y": np.float32}], tiling=tiling, kernel=kernel,
    )  # fmt: skip


# Those that other processes and the command line load from this file.
correct = elementwise()
zero_tail = elementwise(tiles=tail_by_remainder)
wrong_k = times_k(wrong_at=9)
two_at_most = add_n(most=2)
shifted_take = take(shift=1)
narrow_bias = bias_add(buffer=512)
