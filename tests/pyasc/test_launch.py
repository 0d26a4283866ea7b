"""install(), the arguments of a launch, and synchronisation."""

from __future__ import annotations

import sys
from types import ModuleType

import numpy as np
import pytest

from npusim import InputError, KernelFault, pyasc

with pyasc.install():
    import asc
    from asc.runtime import config


@asc.jit
def tensor_at(address):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


@asc.jit
def double(x, y, FLAGS: asc.ConstExpr[bool]):
    tile = asc.LocalTensor(x.dtype, asc.TPosition.VECIN, 0, 8)
    asc.data_copy(tile, tensor_at(x), 8)
    if FLAGS:
        asc.set_flag(asc.HardEvent.MTE2_V)
        asc.wait_flag(event=asc.HardEvent.MTE2_V, event_id=0)
    asc.add(tile, tile, tile, 8)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(tensor_at(y), tile, 8)


def ones():
    return np.ones(8, np.float32)


def test_install_gives_the_name_back(monkeypatch):
    theirs = ModuleType("asc")
    monkeypatch.setitem(sys.modules, "asc", theirs)
    pyasc.install()
    assert sys.modules["asc"] is asc
    pyasc.uninstall()
    assert sys.modules["asc"] is theirs and "asc.runtime" not in sys.modules
    with pytest.raises(InputError, match="install"):
        double[1](ones(), ones(), True)


def test_the_users_chip_outranks_the_programs():
    for soc, name in [(None, "Ascend910B4"), ("ascend910b", "Ascend910B1")]:
        with pyasc.install(soc=soc) as session:
            config.set_platform("NPU", config.Platform.Ascend910B4)
            double[1](ones(), ones(), True)
        assert session.runs[0].soc.name == name


@pytest.mark.parametrize("platform", config.Platform)
def test_every_platform_is_a_chip(session, platform):
    config.set_platform(config.Backend.Model, platform)
    double[1](ones(), ones(), True)
    assert session.runs[0].soc.name == platform.value


def test_a_finding_that_is_not_raised_is_a_python_warning():
    with pyasc.install(on_fault="report") as session, pytest.warns(pyasc.FindingWarning, match="race"):
        double[1](ones(), ones(), False)
    assert not session.ok


def test_insert_sync_replaces_flags(session):
    y = ones()
    double[1](ones(), y, False, insert_sync=True)
    assert y.tolist() == [2] * 8 and session.ok
    with pytest.raises(KernelFault, match="MTE2_V"):
        double[1](ones(), y, False)


def test_auto_sync_can_be_turned_off(session):
    @asc.jit
    def kernel():
        tile = asc.LocalTensor(asc.float32, addr=0, tile_size=8)
        asc.duplicate(tile, 1.0, 8)
        asc.add(tile, tile, tile, 8)

    kernel[1]()
    with pytest.raises(KernelFault, match="PIPE_V"):
        kernel[1](auto_sync=False)


def test_automatic_tensors_are_placed_once_for_each_copy_of_their_line(session):
    @asc.jit
    def filled(value):
        tile = asc.LocalTensorAuto(asc.int32, 8192)
        asc.duplicate(tile, value, 8)
        return tile

    @asc.jit
    def kernel(y, COPIES: asc.ConstExpr[int]):
        first = filled(100)
        asc.TPipe()
        for i in range(20):
            tiles = []
            for k in asc.static_range(COPIES):
                tiles.append(filled(i + k))
            for k in asc.static_range(COPIES):
                asc.add(first, first, tiles[k], 8)
        asc.data_copy(tensor_at(y), first, 8)

    y = np.zeros(8, np.int32)
    kernel[1](y, 2)
    assert (y[0], session.findings) == (100 + sum(2 * i + 1 for i in range(20)), [])
    with pytest.raises(KernelFault, match="'tile' needs 32768 B"):
        kernel[1](y, 6)


def test_each_core_places_its_own_automatic_tensors(session):
    @asc.jit
    def kernel(y):
        tile = asc.LocalTensorAuto(asc.int32, 32768)
        asc.TPipe()
        asc.duplicate(tile, asc.get_block_idx(), 8)
        asc.data_copy(tensor_at(y + 8 * asc.get_block_idx()), tile, 8)

    y = np.zeros((3, 8), np.int32)
    kernel[3](y)
    assert (y[:, 0].tolist(), session.findings) == ([0, 1, 2], [])


def test_a_tbuf_takes_its_length_as_num_and_keeps_its_name(session):
    @asc.jit
    def kernel(count):
        scratch = asc.TBuf(asc.TPosition.VECCALC)
        asc.TPipe().init_buffer(buf=scratch, num=64)
        asc.duplicate(scratch.get_with_offset(size=8, buf_offset=32, dtype=asc.float32), 0.0, count)

    kernel[1](8)
    with pytest.raises(KernelFault, match="bytes 32 to 67 of 'scratch'"):
        kernel[1](9)


def test_changing_one_tensor_leaves_its_twin_alone(outcome):
    @asc.jit
    def body(out, a, b):
        tile = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 64, 16)
        first, second = tile[8], tile[8:]
        first.set_size(3)
        out.set_value(0, first.get_size())
        out.set_value(1, second.get_size())
        first.set_addr_with_offset(tile, 1)
        out.set_value(2, first.get_phy_addr())
        out.set_value(3, second.get_position() == asc.TPosition.VECCALC)

    assert outcome(body) == ([3, 8, 68, 1], [])


def test_an_array_passed_twice_does_not_alias(session):
    @asc.jit
    def kernel(x, y, FIRST: asc.ConstExpr[bool]):
        tensor_at(y).set_value(0, 5)
        tensor_at(y).set_value(1, tensor_at(x).get_value(0))
        if FIRST:
            tensor_at(x).set_value(2, 7)

    data = np.int32([1, 2, 3])
    kernel[1](data, data, False)
    assert (data.tolist(), session.findings) == ([5, 1, 3], [])
    kernel[1](data, data, True)
    assert data[2] == 3 and "wrote to 'x' is lost" in session.findings[0].message


def test_torch_tensors_are_written_in_place(session):
    torch = pytest.importorskip("torch")
    y = torch.zeros(8)
    double[1](x=torch.ones(8), y=y, FLAGS=True)
    assert y.tolist() == [2] * 8


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((np.ones(16, np.float32)[::2], ones(), True), InputError, "'x' is not contiguous"),
        ((ones()[:0], ones(), True), RuntimeError, "'x' is empty"),
        (([1.0], ones(), True), TypeError, "'x' is a list"),
        ((ones(), ones(), "yes"), RuntimeError, "needs a constant bool"),
        ((ones(), ones()), TypeError, "FLAGS"),
    ],
)
def test_bad_arguments(session, arguments, error, words):
    with pytest.raises(error, match=words):
        double[1](*arguments)


def test_options(session):
    with pytest.raises(RuntimeError, match="no option 'insert_synch'"):
        asc.jit(insert_synch=True)(ones)
    with pytest.raises(KernelFault, match="cube unit"):
        double[1](ones(), ones(), True, kernel_type=config.KernelType.MIX_AIC_1_2)
    with pytest.raises(KernelFault, match="cannot be launched"):
        double[0](ones(), ones(), True)
