"""Rebuilds a record of timing_accuracy.json as an AscendC kernel."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from timing_accuracy_registers import vector_function

import npusim
from npusim import ascendc as ac

Record = dict[str, Any]

_FILLED, _READ = ac.HardEvent.MTE2_V, ac.HardEvent.V_MTE2
_COMPUTED, _STORED = ac.HardEvent.V_MTE3, ac.HardEvent.MTE3_V
_NO_PADDING = ac.DataCopyPadExtParams(False, 0, 0, 0)
#: The columns of one strip of the NZ layout.
_STRIP = 16


class Tile(NamedTuple):
    """`rows` x `columns` elements from (`row`, `column`) on, in a matrix that is `width` wide."""

    row: int
    column: int
    rows: int
    columns: int
    width: int


def arguments(record: Record) -> list[Any]:
    """What to launch `kernel` with. The inputs are read-only and take no memory; a Spec makes the run dry."""
    matrix = record.get("matrix")
    size = matrix["rows"] * matrix["columns"] if matrix else record["total_elements"]
    inputs = [np.broadcast_to(np.zeros(1, record["dtype"]), size) for _ in _loaded(record)]
    outputs = [npusim.Spec(size, record["dtype"]) for _ in _stored(record)]
    return [record, npusim.Spec(0, np.uint8), *inputs, *outputs]


def kernel(record: Record, workspace: ac.GlobalTensor, *gm: ac.GlobalTensor) -> None:
    if not record["tile_ops"]:
        return
    if record["kind"] == "softmax":
        _softmax(record)
        return
    body = _Body(record, dict(zip(_loaded(record) + _stored(record), gm, strict=True)))
    {"events": _with_events, "queues": _with_queues, "none": _unordered}[record["sync"]](body)


def _loaded(record: Record) -> list[str]:
    return [op["dst"] for op in record["tile_ops"] if op["op"] == "copy_in"]


def _stored(record: Record) -> list[str]:
    return [op["src"][0] for op in record["tile_ops"] if op["op"] == "copy_out"]


class _Body:
    """What a record does to each tile, whatever orders it."""

    def __init__(self, record: Record, gm: dict[str, ac.GlobalTensor]) -> None:
        self.record, self.gm = record, gm
        self.dtype = np.dtype(record["dtype"])
        self.inputs, self.outputs = _loaded(record), _stored(record)
        self.ops = [op for op in record["tile_ops"] if not op["op"].startswith("copy_")]
        for name in record["cache"]["bypass_l2"]:
            gm[name].SetL2CacheHint(ac.CacheMode.CACHE_MODE_DISABLE)

    def tiles(self) -> Iterator[Tile]:
        record = self.record
        if "matrix" in record:
            yield from self._matrix_tiles(**record["matrix"])
            return
        start = int(ac.GetBlockIdx()) * record["max_elements_per_core"]
        end = min(start + record["max_elements_per_core"], record["total_elements"])
        for at in range(start, end, record["tile_elements"]):
            count = min(record["tile_elements"], end - at)
            yield Tile(0, at, 1, count, count)

    def _matrix_tiles(self, rows: int, columns: int, column_groups: int, shared: str = "") -> Iterator[Tile]:
        record, core, cache = self.record, int(ac.GetBlockIdx()), self.record["cache"]
        height = record["tile_ops"][0]["bursts"]
        width, tops = record["tile_elements"] // height, np.arange(0, rows, height)
        if shared:
            tops = np.roll(tops, -core if shared == "staggered" else 0)
        else:
            tops = np.array_split(tops, record["cores"] // column_groups)[core // column_groups]
        lefts = np.array_split(np.arange(0, columns, width), column_groups)[core % column_groups]
        size = rows * columns * self.dtype.itemsize
        for window in np.array_split(lefts, size // (cache["reuse_window_bytes"] or size)):
            for top in tops.tolist() * cache["passes"]:
                for left in window.tolist():
                    yield Tile(top, left, min(height, rows - top), min(width, columns - left), columns)

    def placed(self, buffer: int) -> dict[str, ac.LocalTensor]:
        """Tensors at the record's own addresses."""
        stride = max((op.get("dst_block_stride", 0) for op in self.ops), default=0)
        written = {op.get("dst") for op in self.ops}
        return {
            name: ac.LocalTensor(
                self.dtype,
                ac.TPosition.VECCALC,
                addresses[buffer],
                8 * _STRIP * stride if stride and name in written else self.record["tile_elements"],
            )
            for name, addresses in self.record["ub"].items()
        }

    def load(self, name: str, local: ac.LocalTensor, tile: Tile) -> None:
        size = self.dtype.itemsize
        bursts = (tile.rows, tile.columns * size, (tile.width - tile.columns) * size, 0, 0)
        source = self.gm[name][tile.row * tile.width + tile.column]
        ac.DataCopyPad(local, source, ac.DataCopyExtParams(*bursts), _NO_PADDING)

    def store(self, name: str, local: ac.LocalTensor, tile: Tile) -> None:
        size = self.dtype.itemsize
        start = tile.row * tile.width + tile.column
        bursts = (tile.rows, tile.columns * size, 0, (tile.width - tile.columns) * size, 0)
        if stride := self.ops[-1].get("dst_block_stride"):
            height, strip = self.record["matrix"]["rows"], _STRIP * size
            start = tile.column * height + tile.row * _STRIP
            bursts = (
                tile.columns // _STRIP,
                tile.rows * strip,
                stride - tile.rows,
                (height - tile.rows) * strip,
                0,
            )
        ac.DataCopyPad(self.gm[name][start], local, ac.DataCopyExtParams(*bursts))

    def compute(self, ub: dict[str, ac.LocalTensor], tile: Tile) -> None:
        count, lanes = tile.rows * tile.columns, 256 // self.dtype.itemsize
        for op in self.ops:
            name, operands = op["op"], [ub[name] for name in (op.get("dst"), *op.get("src", ())) if name]
            if name == "barrier_v":
                ac.PipeBarrier(ac.PIPE_V)
            elif name == "scalar_loop":
                z, x, y = operands
                for i in range(count):
                    z.SetValue(i, ac.ToFloat(x.GetValue(i)) + ac.ToFloat(y.GetValue(i)))
            elif name == "vf":
                loops = tuple((tuple(loop["body"].split()), loop["lanes"]) for loop in op["loops"])
                pointers = (ac.ubuf(self.dtype, tensor) for tensor in operands)
                ac.asc_vf_call(vector_function, loops, count, op.get("dst_block_stride"), *pointers)
            elif name == "Copy":
                ac.Copy(*operands, lanes, tile.rows, (op["dst_block_stride"], 1, op["dst_repeat_stride"], 8))
            elif "src0_block_stride" in op:
                strides = (1, op["src0_block_stride"], 1, 8, op["src0_repeat_stride"], 8)
                getattr(ac, name)(*operands, lanes, count // lanes, strides)
            else:
                getattr(ac, name)(*operands, *([0.5] if name in ("Adds", "Muls") else []), count)


def _softmax(record: Record) -> None:
    """A tile is a row that is in UB already, and only the vector pipe's time is published."""
    count = record["tile_elements"]
    x, e, s, y = (ac.LocalTensor(np.float32, ac.TPosition.VECCALC, 4 * count * i, count) for i in range(4))
    for _ in range(record["total_elements"] // count):
        ac.ReduceMax(e, x, s, count)
        ac.Duplicate(e, e, count)
        ac.Sub(e, x, e, count)
        ac.Exp(e, e, count)
        ac.ReduceSum(s, e, y, count)
        ac.Duplicate(s, s, count)
        ac.Div(y, e, s, count)


def _unordered(body: _Body) -> None:
    ub = body.placed(0)
    with ac.allow("race", "the published kernel overwrites one buffer, and never reads it"):
        for tile in body.tiles():
            for name in body.inputs:
                body.load(name, ub[name], tile)
            body.compute(ub, tile)
            if body.ops:
                ac.PipeBarrier(ac.PIPE_V)


def _with_events(body: _Body) -> None:
    buffers = [body.placed(buffer) for buffer in range(body.record["buffers"])]
    filled, read, computed, stored = _FILLED, _READ, _COMPUTED, _STORED
    if body.ops[0]["op"] == "scalar_loop":
        filled, read = ac.HardEvent.MTE2_S, ac.HardEvent.S_MTE2
        computed, stored = ac.HardEvent.S_MTE3, ac.HardEvent.MTE3_S
    for event in range(len(buffers)):
        ac.SetFlag(read, event)
        ac.SetFlag(stored, event)
    for number, tile in enumerate(body.tiles()):
        ub = buffers[event := number % len(buffers)]
        ac.WaitFlag(read, event)
        for name in body.inputs:
            body.load(name, ub[name], tile)
        ac.SetFlag(filled, event)
        ac.WaitFlag(filled, event)
        ac.WaitFlag(stored, event)
        body.compute(ub, tile)
        ac.SetFlag(read, event)
        ac.SetFlag(computed, event)
        ac.WaitFlag(computed, event)
        for name in body.outputs:
            body.store(name, ub[name], tile)
        ac.SetFlag(stored, event)
    for event in range(len(buffers)):
        ac.WaitFlag(read, event)
        ac.WaitFlag(stored, event)


def _with_queues(body: _Body) -> None:
    """The allocator puts the buffers at the record's addresses, since they are declared in that order."""
    pipe, size = ac.TPipe(), body.record["tile_elements"] * body.dtype.itemsize
    queues, ub = {}, {}
    for name, addresses in body.record["ub"].items():
        if name in body.gm:
            position = ac.TPosition.VECIN if name in body.inputs else ac.TPosition.VECOUT
            queues[name] = ac.TQue(position, len(addresses), name=name)
            pipe.InitBuffer(queues[name], len(addresses), size)
        else:
            pipe.InitBuffer(scratch := ac.TBuf(name=name), size)
            ub[name] = scratch.Get(body.dtype)
    for tile in body.tiles():
        for name in body.inputs:
            body.load(name, local := queues[name].AllocTensor(body.dtype), tile)
            queues[name].EnQue(local)
        ub |= {name: queues[name].DeQue() for name in body.inputs}
        ub |= {name: queues[name].AllocTensor(body.dtype) for name in body.outputs}
        body.compute(ub, tile)
        for name in body.inputs:
            queues[name].FreeTensor(ub[name])
        for name in body.outputs:
            queues[name].EnQue(ub[name])
            body.store(name, local := queues[name].DeQue(), tile)
            queues[name].FreeTensor(local)
