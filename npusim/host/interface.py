"""What an Operator and a Chain have in common: a signature, its argument checks, and the golden comparison."""

from __future__ import annotations

import copy
import dataclasses
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from npusim.chips.soc import Soc, load_soc
from npusim.errors import InputError
from npusim.findings.log import KernelFault, Log
from npusim.findings.sites import Site
from npusim.host.parameters import Attr, Example, Input, Output
from npusim.host.run import Run
from npusim.host.simulate import logging_to, options_from
from npusim.host.spec import Spec, as_tensor, require_memory, spec_of
from npusim.host.tiling import TilingContext
from npusim.machine.options import KEYWORDS, Options
from npusim.numerics.dtypes import as_dtype, is_float
from npusim.numerics.measures import Tolerance, measure

#: The dtype of each tensor, by name.
Row = dict[str, np.dtype]


@dataclass
class Call:
    """One call's arguments, checked. `tensors` has an array, a Spec, a list of them or None for each input."""

    tensors: dict[str, Any]
    specs: dict[str, Any]
    attrs: dict[str, Any]
    options: Options
    soc: Soc
    row: Row
    dry: bool


def each(tensor: Any) -> list[Any]:
    """The tensors behind one input: none, one, or those of a list."""
    return [] if tensor is None else tensor if isinstance(tensor, list) else [tensor]


def mapped(function: Callable[[Any], Any], tensor: Any) -> Any:
    """`function` applied to the tensors behind one input, in the same form."""
    return (
        None if tensor is None else [*map(function, tensor)] if isinstance(tensor, list) else function(tensor)
    )


class OperatorBase(ABC):
    def __init__(
        self,
        name: str,
        *,
        inputs: Sequence[str | Input],
        outputs: Sequence[str | Output],
        dtypes: Any,
        golden: Callable[..., Any] | None = None,
        infer: Callable[[TilingContext], Any] | None = None,
        attrs: Mapping[str, Any] | None = None,
        socs: Sequence[str] | None = None,
        tolerance: Tolerance | Mapping[Any, Tolerance] | None = None,
        cases: Sequence[Any] | None = None,
    ) -> None:
        self.name = name
        self.inputs = tuple(item if isinstance(item, Input) else Input(item) for item in _several(inputs))
        self.outputs = tuple(item if isinstance(item, Output) else Output(item) for item in _several(outputs))
        self.attrs = {
            key: value if isinstance(value, Attr) else Attr(value) for key, value in (attrs or {}).items()
        }
        self.golden, self.infer, self.tolerance = golden, infer, tolerance
        self.socs = None if socs is None else tuple(load_soc(soc).family for soc in _several(socs))
        self.dtypes = dtypes
        #: What `load_operator` was given, if it found this operator.
        self.loaded_from: tuple[Any, ...] | None = None
        self._check_declaration()
        by_family = isinstance(dtypes, Mapping) and not set(dtypes) & set(self._tensor_names)
        self._rows = {
            family and load_soc(family).family: [self._row(entry) for entry in _several(entries)]
            for family, entries in (dtypes.items() if by_family else [(None, dtypes)])
        }
        self.cases = tuple(
            Example.of(case, [item.name for item in self.inputs], [*self.attrs]) for case in cases or ()
        )

    def __call__(self, /, *inputs: Any, **keywords: Any) -> Any:
        """The output array, or a tuple of them. An error finding raises KernelFault."""
        call = self.bind(inputs, keywords)
        call.options = dataclasses.replace(call.options, record="none")
        run = self._run(call, compare=False)
        for finding in run.findings:
            if finding.severity == "error":
                raise KernelFault(finding, run)
        outputs = tuple(run.outputs.values())
        return outputs[0] if len(outputs) == 1 else outputs

    def run(self, /, *inputs: Any, **keywords: Any) -> Run:
        """Run, compare with the golden function, and return all that was found."""
        return self._run(self.bind(inputs, keywords), compare=True)

    def rows(self, soc: Soc) -> list[Row]:
        """The combinations of dtypes that it takes on a chip; none if it does not run there."""
        if self.socs is not None and soc.family not in self.socs:
            return []
        return self._rows.get(soc.family, self._rows.get(None, []))

    def bind(self, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Call:
        """Check a call's arguments, short of their shapes. Inputs may also be given by name."""
        names = [item.name for item in self.inputs]
        for key in keywords:
            if key not in (*names, *self.attrs, *KEYWORDS, "options"):
                close = get_close_matches(key, [*self.attrs, *KEYWORDS], 1)
                hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(self.attrs) or 'none'}"
                raise InputError(f"{self.name} has no attribute {key!r}; {hint}")
        if len(inputs) > len(names):
            raise InputError(f"{self.name} takes {len(names)} inputs ({', '.join(names)}), not {len(inputs)}")
        options = options_from(
            keywords.get("options"), {key: keywords[key] for key in KEYWORDS if key in keywords}
        )
        given = {**keywords, **dict(zip(names, inputs, strict=False))}
        tensors = {item.name: self._tensor(item, given.get(item.name)) for item in self.inputs}
        specs = {
            item.name: mapped(_with_value if item.value else spec_of, tensors[item.name])
            for item in self.inputs
        }
        attrs = {
            key: attr.checked(key, keywords[key]) if key in keywords else attr.default
            for key, attr in self.attrs.items()
        }
        soc = load_soc(options.soc)
        dry = any(isinstance(tensor, Spec) for value in tensors.values() for tensor in each(value))
        return Call(tensors, specs, attrs, options, soc, self.row_for(specs, soc), dry)

    def row_for(self, specs: Mapping[str, Any], soc: Soc) -> Row:
        """The first row of dtypes that fits the tensors in `specs`."""
        rows = self.rows(soc)
        if not rows:
            raise InputError(
                f"{self.name} runs on {', '.join(self.socs or map(str, self._rows))}, not on {soc.name}"
            )
        given = [(name, spec.dtype) for name, value in specs.items() for spec in each(value)]
        for row in rows:
            if all(row[name] == dtype for name, dtype in given):
                return row
        takes = ", ".join(
            dict.fromkeys(_describe({name: row[name] for name, _ in given}.items()) for row in rows)
        )
        raise InputError(
            f"{self.name} does not take dtype {_describe(given)} on {soc.name}; it takes {takes}"
        )

    def output_specs(self, call: Call) -> dict[str, Spec]:
        """The outputs' shapes and dtypes. Raises InputError for shapes that the operator rejects."""
        names = [item.name for item in self.outputs]
        if self.infer is None:
            shapes = [(name, spec.shape) for name, value in call.specs.items() for spec in each(value)]
            if not shapes:
                raise InputError(
                    f"{self.name} has no input to take its outputs' shape from; give it an infer function"
                )
            for name, shape in shapes:
                if shape != shapes[0][1]:
                    first = f"'{shapes[0][0]}' has {list(shapes[0][1])}"
                    raise InputError(
                        f"{self.name} needs equal shapes, but {first} and '{name}' has {list(shape)}"
                    )
            return {name: Spec(shapes[0][1], call.row[name]) for name in names}
        inferred = self.infer(TilingContext(call.specs, {}, call.attrs, call.soc))
        specs: list[Any] = (
            [inferred.get(name) for name in names] if isinstance(inferred, Mapping) else _several(inferred)
        )
        if len(specs) != len(names) or not all(isinstance(spec, Spec) for spec in specs):
            raise InputError(
                f"{self.name}'s infer must return a Spec for each of {', '.join(names)}, not {inferred!r}"
            )
        return dict(zip(names, specs, strict=True))

    def golden_outputs(self, tensors: Mapping[str, Any], attrs: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """What the golden function makes of these inputs, with floats as float64."""
        assert self.golden is not None
        require_memory(
            sum(8 * tensor.size for value in tensors.values() for tensor in each(value)), "the golden result"
        )
        named = _named_by(self.golden, attrs)
        with np.errstate(all="ignore"):
            result = self.golden(*(mapped(_widened, value) for value in tensors.values()), **named)
        names = [item.name for item in self.outputs]
        results = [result.get(name) for name in names] if isinstance(result, Mapping) else result
        if not isinstance(results, tuple | list) or (len(names) == 1 and len(results) != 1):
            results = [results]
        if len(results) != len(names) or any(value is None for value in results):
            raise InputError(f"{self.name}'s golden function must return {', '.join(names)}")
        return {name: np.asarray(value) for name, value in zip(names, results, strict=True)}

    def tolerance_for(self, dtype: np.dtype) -> Tolerance | None:
        """None means the vendor's standard."""
        if isinstance(self.tolerance, Mapping):
            return next((value for key, value in self.tolerance.items() if as_dtype(key) == dtype), None)
        return self.tolerance

    @abstractmethod
    def execute(self, call: Call, run: Run, log: Log) -> None:
        """Fill `run` with outputs."""

    @property
    @abstractmethod
    def site(self) -> Site | None:
        """Where to report what no single line causes."""

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(item.name for item in items) for items in (self.inputs, self.outputs))
        return f"<{type(self).__name__} {self.name}: {inputs} -> {outputs}>"

    def __copy__(self) -> OperatorBase:
        """Without this, `copy` would go through `__reduce_ex__` and hand back the loaded operator itself."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), loaded_from=None)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> OperatorBase:
        twin = self.__copy__()
        vars(twin).update(copy.deepcopy(vars(twin), memo))
        return twin

    def __reduce_ex__(self, protocol: Any) -> Any:
        from npusim.host.loading import reference_to

        return reference_to(self) or super().__reduce_ex__(protocol)

    def _run(self, call: Call, compare: bool) -> Run:
        run = Run(self.name, call.soc, call.options, call.specs, call.attrs, dry=call.dry)
        return self.fill(call, run, compare)

    def fill(self, call: Call, run: Run, compare: bool = True) -> Run:
        """Execute and compare. After an exception, `run` holds what came before it."""
        with logging_to(run) as log:
            self.execute(call, run, log)
            if compare and self.golden and not call.dry and log.complete and run.complete:
                self._compare(call, run, log)
        return run

    def _compare(self, call: Call, run: Run, log: Log) -> None:
        for name, golden in self.golden_outputs(call.tensors, call.attrs).items():
            actual = run.outputs[name]
            if golden.shape != actual.shape and not golden.size == actual.size == 1:
                shapes = f"shape {list(golden.shape)} for '{name}', which has shape {list(actual.shape)}"
                raise InputError(f"{self.name}'s golden function gives {shapes}")
            accuracy = run.accuracy[name] = measure(
                actual, golden.reshape(actual.shape), self.tolerance_for(actual.dtype)
            )
            if not accuracy.ok:
                where = [int(i) for i in np.unravel_index(accuracy.worst_index or 0, actual.shape)]
                worst = f"the worst is {name}{where} = {accuracy.worst_actual:.9g}, for {accuracy.worst_golden:.9g}"
                log.report(
                    "mismatch",
                    f"'{name}' differs from the golden result: {accuracy.reason}\n{worst}",
                    self.site,
                )

    def _tensor(self, item: Input, value: Any) -> Any:
        if value is None:
            if item.optional:
                return None
            raise InputError(f"{self.name} needs the input '{item.name}'")
        if not item.many:
            return as_tensor(value, item.name)
        if not isinstance(value, list | tuple):
            raise InputError(f"'{item.name}' is a tensor list: pass a list of arrays")
        return [as_tensor(tensor, f"{item.name}[{i}]") for i, tensor in enumerate(value)]

    @property
    def _tensor_names(self) -> list[str]:
        return [item.name for item in self.inputs] + [item.name for item in self.outputs]

    def _row(self, entry: Any) -> Row:
        if not isinstance(entry, Mapping):
            return dict.fromkeys(self._tensor_names, as_dtype(entry))
        if unknown := [name for name in entry if name not in self._tensor_names]:
            raise InputError(f"{self.name}'s dtypes name {unknown[0]!r}, which is no input or output")
        first = next(iter(entry.values()))
        return {name: as_dtype(entry.get(name, first)) for name in self._tensor_names}

    def _check_declaration(self) -> None:
        names = [*self._tensor_names, *self.attrs]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"{self.name} uses the name {name!r} twice")
            if name in self.attrs and name in (*KEYWORDS, "options"):
                raise InputError(f"an attribute cannot be called {name!r}: that is an option of every run")
        for output in self.outputs:
            if output.alias is not None and output.alias not in (
                item.name for item in self.inputs if not item.many
            ):
                raise InputError(f"output {output.name!r} is an alias of {output.alias!r}, which is no input")


def _named_by(function: Callable[..., Any], attrs: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that `function` takes. One written in C, such as a ufunc, takes none."""
    if isinstance(function, np.ufunc):
        return {}
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return {}
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return {key: value for key, value in attrs.items() if takes_all or key in parameters}


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset | Iterator) else [value]


def _with_value(tensor: Any) -> Spec:
    if isinstance(tensor, Spec) and tensor.value is None:
        raise InputError("the tiling reads this input's contents, so pass it as an array, even in a dry run")
    return tensor if isinstance(tensor, Spec) else Spec(tensor.shape, tensor.dtype, tensor)


def _widened(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float64 if is_float(array.dtype) else array.dtype)


def _describe(dtypes: Any) -> str:
    pairs = list(dtypes)
    if len({dtype for _, dtype in pairs}) == 1:
        return str(pairs[0][1])
    return "(" + ", ".join(f"{name} {dtype}" for name, dtype in pairs) + ")"
