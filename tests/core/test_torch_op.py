"""An operator inside PyTorch."""

from pathlib import Path

import pytest

import npusim

torch = pytest.importorskip("torch")
FEW = npusim.load_soc("ascend910b").replace(vector_cores=2)


def sample(dtype, *shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0)).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_it_gives_tensors_close_to_pytorchs(dtype):
    x, dy = sample(dtype, 5, 7).T, sample(dtype, 7, 5)
    wanted = (dy.double() / (1 + x.double() ** 2)).to(dtype)
    torch.testing.assert_close(npusim.torch_op("atan_grad", soc=FEW)(x, dy), wanted)


def test_attributes_are_bound_or_given_with_each_call():
    x = sample(torch.float32, 64)
    rough = npusim.torch_op("atan_grad", soc=FEW, divide="reciprocal")
    assert 1e-4 < (rough(x, x) / rough(x, x, divide="div") - 1).abs().max() < 1e-2
    with pytest.raises(npusim.InputError, match="did you mean 'divide'"):
        npusim.torch_op("atan_grad", divde="div")


def test_several_outputs_and_shapes_without_values():
    std_mean, x = npusim.torch_op("std_mean", soc=FEW, dim=(1,)), sample(torch.float32, 3, 40)
    torch.testing.assert_close(std_mean(x), torch.std_mean(x, 1))
    assert [tuple(result.shape) for result in std_mean(x.to("meta"), dim=[0], keepdim=True)] == [(1, 40)] * 2


def test_it_stands_in_a_model_with_a_backward_pass():
    tan = npusim.torch_op("tan", soc=FEW)
    tan.register_autograd(
        lambda ctx, grad: grad * (1 + ctx.saved_tensors[0] ** 2),
        setup_context=lambda ctx, inputs, keyword_only_inputs, output: ctx.save_for_backward(output),
    )
    x = (sample(torch.float32, 16) / 4).requires_grad_()
    tan(x).sum().backward()
    torch.testing.assert_close(x.grad, torch.cos(x.detach()) ** -2)
    assert callable(torch.ops.npusim.tan)


def test_a_fault_is_raised():
    broken = npusim.torch_op(Path(__file__).parents[2] / "examples" / "add.py", overrides={"block_dim": 0})
    with pytest.raises(npusim.KernelFault, match="block_dim = 0"):
        broken(torch.ones(8), torch.ones(8))
