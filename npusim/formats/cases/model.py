"""What a case is, whichever file it came from: plain data that describes tensors without holding them."""

import math
from dataclasses import dataclass
from typing import Any

MAX_CASES = 100_000


@dataclass(frozen=True)
class Values:
    """How to make a tensor's data.

    kind                              parameters
    uniform, triangular               low, high; both ends belong to the range
    relu, sigmoid, softmax, tanh      low, high of the uniform values that go into the function
    normal                            low, high of the mean; low, high of the deviation. Each is drawn once
    laplace; beta                     centre, scale; alpha, beta
    listed                            every element, in row-major order
    file                              the path of a tensor file
    """

    kind: str = "uniform"
    parameters: tuple[Any, ...] = (-2, 2)
    #: Values that must each occur in the data.
    extras: tuple[float, ...] = ()

    def __str__(self) -> str:
        if self.kind in ("listed", "file"):
            return "listed values" if self.kind == "listed" else f"from {self.parameters[0]}"
        if self.kind == "normal":
            text = f"normal, mean {_span(*self.parameters[:2])}, std {_span(*self.parameters[2:])}"
        elif self.kind in ("laplace", "beta"):
            text = "{}({:g}, {:g})".format(self.kind, *self.parameters)
        else:
            text = f"{self.kind} {_span(*self.parameters)}".removeprefix("uniform ")
        return text + (" with " + ", ".join(f"{extra:g}" for extra in self.extras) if self.extras else "")


def _span(low: float, high: float) -> str:
    return f"{low:g}" if f"{low:g}" == f"{high:g}" else f"{low:g}:{high:g}"


@dataclass(frozen=True)
class Tensor:
    """An input to make, or an output that the file expects."""

    shape: tuple[int, ...]
    #: NumPy's name for the type, or the vendor's for one that we do not simulate.
    dtype: str
    values: Values = Values()
    name: str = ""
    #: For a view into larger storage; in elements.
    strides: tuple[int, ...] | None = None
    offset: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def storage_size(self) -> int:
        if self.strides is None or not self.size:
            return self.size
        return self.offset + 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class Attribute:
    """An argument that is no tensor. A value to be drawn is a Tensor of shape (), also within a tuple."""

    name: str
    value: Any


#: A tensor, a tensor list, or an optional input that is left out.
Argument = Tensor | tuple[Tensor, ...] | None


@dataclass(frozen=True)
class Case:
    """One call of an operator."""

    name: str
    #: The operator as the file spells it.
    op: str
    inputs: tuple[Argument, ...] = ()
    attrs: tuple[Attribute, ...] = ()
    #: Empty if the file does not say.
    outputs: tuple[Tensor, ...] = ()
    #: The chips that the case is for, or with a leading "-" is not for. Empty means all.
    socs: tuple[str, ...] = ()
    #: The output must equal the golden result.
    exact: bool = False
    #: The operator must refuse the arguments.
    expect_refusal: bool = False
    #: Why the case cannot run on any operator; empty if it can.
    skip: str = ""

    @property
    def tensors(self) -> list[Tensor]:
        """Every input tensor, with lists spread out."""
        groups = (given if isinstance(given, tuple) else (given,) for given in self.inputs)
        return [tensor for group in groups for tensor in group if tensor is not None]

    @property
    def elements(self) -> int:
        """The size of the largest tensor."""
        return max((max(t.size, t.storage_size) for t in (*self.tensors, *self.outputs)), default=0)


@dataclass(frozen=True)
class CaseFile:
    path: str
    #: "ATK", "TTK" or "msOpST".
    format: str
    cases: tuple[Case, ...]


class CannotRun(Exception):
    """A case is well formed, but needs something that we do not have or do. It is skipped for this reason."""
