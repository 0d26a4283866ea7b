"""Values that the vendor has published and that npusim may miss. Each is computed afresh through a launch.

The published values that npusim is held to are in tests/data.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

import npusim
from npusim import ascendc as ac
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import BF16, F16, F32, is_float


class Example(NamedTuple):
    """One call on printed inputs, and the results printed beside them."""

    name: str
    dtype: np.dtype
    inputs: tuple[str, ...]
    printed: str
    saturate: bool = False
    #: The printed results belong to the inputs rounded to this type.
    inputs_as: np.dtype | None = None
    scalars: tuple[int, ...] = ()


class Comparison(NamedTuple):
    call: str
    dtype: np.dtype
    published: str
    ours: str
    agrees: bool


def _limits(name: str, bits: int, operands: str, results: str) -> Example:
    """A row of the tables for saturation mode. `-` is the type's least value and `+` its largest."""
    value = {"-": str(-(2 ** (bits - 1))), "+": str(2 ** (bits - 1) - 1)}
    columns = [
        [pair[0] for pair in operands.split()],
        [pair[1] for pair in operands.split()],
        results.split(),
    ]
    first, second, printed = (" ".join(value[sign] for sign in column) for column in columns)
    return Example(name, np.dtype(f"int{bits}"), (first, second), printed, saturate=True)


#: From the 910b's tables of boundary values, docs/zh/api/附录/Memory矢量计算接口边界值汇总.md.
BOUNDARY_VALUES = (
    Example("Sqrt", F16, ("65504",), "256.0"),
    Example("Sqrt", F32, ("3.4028235e38",), "1.8446744e19"),
    *(_limits("Add", bits, "-- ++", "- +") for bits in (16, 32)),
    *(_limits("Sub", bits, "-+ +-", "- +") for bits in (16, 32)),
    *(_limits("Mul", bits, "-- ++", "+ +") for bits in (16, 32)),
)

#: From the page of ShiftLeft, which gives them in binary.
SIGNED_SHIFTS = (
    Example("ShiftLeft", np.dtype(np.int16), ("-21846",), "-10924", scalars=(1,)),
    Example("ShiftLeft", np.dtype(np.int16), ("-21846",), "-10928", scalars=(3,)),
)

_RAMP = ("-2.56 -2.55 -2.54 2.53",)
_SMALL = ("0 0.001 0.002 0.252 0.253 -1 1",)

# fmt: off
#: From the example on each function's page, under docs/zh/api/SIMD-API/高阶API/.
LIBRARY_EXAMPLES = (
    Example("Sin", F32, _RAMP, "-0.54889839 -0.55703507 -0.56672889 0.57474768", inputs_as=F16),
    Example("Cos", F32, ("0 0.01 0.02 5.10 5.11",), "1.00000000 0.999949992 0.999800026 0.377977639 0.387216508"),
    Example("Tan", F16, _RAMP, "0.6567 0.671 0.688 -0.702"),
    Example("Asin", F32, _SMALL, "0.000000 0.001000 0.002000 0.254746 0.255780 -1.570796 1.570796"),
    Example("Acos", F32, _SMALL, "1.570796 1.569796 1.568796 1.316050 1.315016 3.141593 0.000000"),
    Example("Atan", F32, _RAMP, "-1.19847027 -1.19717361 -1.19560622 1.19429046", inputs_as=F16),
    Example("Tanh", F32, _RAMP, "-0.98813187 -0.9878992 -0.98761402 0.98737127", inputs_as=F16),
    Example("Asinh", F32, ("0 0.1 0.2 51 51.100002",), "0.000000 0.099834 0.198690 4.625069 4.627028"),
    Example("Acosh", F32, ("1 2 3 4",), "0.000000 1.316958 1.762747 2.063437"),
    Example("Erf", F32, ("2.015634 -2.3880906 -0.2151161 2.5",), "0.99563545 -0.999268 -0.23903976 0.9995931"),
    Example("Sigmoid", F32, ("-10 -5 -1 -0.1 0.1 1 5 10",),
            "0.0000454 0.00669285 0.26894142 0.47502081 0.52497919 0.73105858 0.99330715 0.9999546"),
)
# fmt: on


def compare(example: Example, soc: str) -> Iterator[Comparison]:
    """A value agrees if it rounds to the printed digits, or if those round to it."""
    dtype, columns = example.dtype, [column.split() for column in example.inputs]
    sources = [
        round_to(np.array(words, float), example.inputs_as or dtype).astype(dtype) for words in columns
    ]
    results = _launch(example, sources, soc)
    for ours, printed, *operands in zip(results, example.printed.split(), *columns, strict=True):
        wanted = Decimal(printed)
        half_a_digit = Decimal(5).scaleb(int(wanted.as_tuple().exponent) - 1)
        agrees = abs(Decimal(ours.item()) - wanted) <= half_a_digit or ours == dtype.type(float(printed))
        arguments = ", ".join([*operands, *map(str, example.scalars)])
        call = f"{example.name}({arguments})" + (", saturation mode" if example.saturate else "")
        yield Comparison(call, dtype, printed, f"{ours:.9g}" if is_float(dtype) else str(ours), bool(agrees))


def _launch(example: Example, sources: list[np.ndarray], soc: str) -> np.ndarray:
    out = np.empty_like(sources[0])

    def kernel(result: ac.GlobalTensor, *inputs: ac.GlobalTensor) -> None:
        memory, burst = ac.TBuf(ac.TPosition.VECCALC), ac.DataCopyExtParams(1, out.nbytes, 0, 0, 0)
        ac.TPipe().InitBuffer(memory, 1024)
        dst, *tensors = (memory.Get(out.dtype)[64 * place] for place in range(1 + len(inputs)))
        for tensor, given in zip(tensors, inputs, strict=True):
            ac.DataCopyPad(tensor, given, burst, ac.DataCopyPadExtParams(False, 0, 0, 0))
        ac.PipeBarrier(ac.PIPE_ALL)
        getattr(ac, example.name)(dst, *tensors, *example.scalars, out.size)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopyPad(result, dst, burst)

    npusim.launch(kernel, out, *sources, soc=soc, saturate=example.saturate)
    return out


class DeviceFigure(NamedTuple):
    """An error that the authors of AtanGrad measured on a device. They call each "MERE", and give no inputs."""

    path: str
    dtype: np.dtype
    attrs: dict[str, object]
    published: str
    reading: str


#: From ops-math, experimental/math/atan_grad/op_kernel/atan_grad.h.
DEVICE_FIGURES = (
    DeviceFigure("Reciprocal, Mul", F32, {"divide": "reciprocal"}, "2.8e-3", "fits as a maximum"),
    DeviceFigure("Div", F32, {}, "1.19e-7", "fits as a maximum"),
    DeviceFigure(
        "Reciprocal, Mul, not widened",
        F16,
        {"divide": "reciprocal", "upcast": False},
        "1.07e-3",
        "fits as a mean, within 5%",
    ),
    DeviceFigure("widened, Div, CAST_RINT", BF16, {}, "1.091e-3", "**not reproduced**"),
)
FIGURE_SAMPLES = 1 << 16


def measured(figure: DeviceFigure) -> tuple[float, float]:
    """Our MERE and MARE on the 910b, for x and dy uniform on [-1, 1]."""
    x, dy = round_to(np.random.default_rng(0).uniform(-1, 1, (2, FIGURE_SAMPLES)), figure.dtype)
    accuracy = npusim.load_operator("atan_grad").run(x, dy, soc="ascend910b", **figure.attrs).accuracy["dx"]
    return accuracy.mere, accuracy.mare
