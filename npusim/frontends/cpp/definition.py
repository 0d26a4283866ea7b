"""What an operator's OpDef declares, in npusim's terms: tensors, attributes, and dtypes for each chip."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from npusim.chips.soc import Soc
from npusim.errors import InputError
from npusim.frontends.cpp.directory import units
from npusim.host.parameters import Attr, Input, Output
from npusim.machine.options import KEYWORDS


class ElementType(NamedTuple):
    #: Its value in `ge::DataType`.
    code: int
    #: Its name in a kernel.
    cpp: str


#: By npusim's name. A row of dtypes with any other type is left out.
ELEMENT_TYPES = {
    "float32": ElementType(0, "float"),
    "float16": ElementType(1, "half"),
    "int8": ElementType(2, "int8_t"),
    "int32": ElementType(3, "int32_t"),
    "uint8": ElementType(4, "uint8_t"),
    "int16": ElementType(6, "int16_t"),
    "uint16": ElementType(7, "uint16_t"),
    "uint32": ElementType(8, "uint32_t"),
    "int64": ElementType(9, "int64_t"),
    "uint64": ElementType(10, "uint64_t"),
    "float64": ElementType(11, "double"),
    "bool": ElementType(12, "bool"),
    "complex64": ElementType(16, "complex64"),
    "bfloat16": ElementType(27, "bfloat16_t"),
    "complex32": ElementType(33, "complex32"),
    "hifloat8": ElementType(34, "hifloat8_t"),
    "float8_e5m2": ElementType(35, "fp8_e5m2_t"),
    "float8_e4m3fn": ElementType(36, "fp8_e4m3fn_t"),
    "fp8_e8m0": ElementType(37, "fp8_e8m0_t"),
}
DTYPE_NAMES = {element.code: name for name, element in ELEMENT_TYPES.items()}

FORMAT_ND = 2
#: NCHW, NHWC, ND, NDHWC, NCDHW and NCL: the formats in which a tensor is stored as its shape says.
_PLAIN_FORMATS = (0, 1, 2, 27, 30, 47)
_OPTIONAL, _DYNAMIC = 1, 3
_MOST_ROWS = 4096
_EMPTY = {"bool": False, "int": 0, "float": 0.0, "string": ""}


class Row(NamedTuple):
    """One combination that the operator takes. Both mappings are by tensor name."""

    dtypes: dict[str, str]
    formats: dict[str, int]


class Definition:
    """`record` is what the OpDef recorded (registry.h), and `functions` says which host functions there are."""

    def __init__(self, record: Mapping[str, Any], functions: Mapping[str, Any]) -> None:
        self.name: str = record["name"]
        self.launches_empty = bool(record.get("launch_empty"))
        self._record = record
        # A definition may declare its tensors only for each chip.
        places = [record, *(record[f"soc {chip}"] for chip in self.chips)]
        self._inputs: list[dict[str, Any]] = next(filter(None, (place.get("inputs") for place in places)), [])
        self._outputs: list[dict[str, Any]] = next(
            filter(None, (place.get("outputs") for place in places)), []
        )
        if not self._outputs:
            raise InputError(f"{self.name}'s definition has no output")
        read = functions.get("read_inputs", 0)
        self.inputs = [
            Input(
                item["name"],
                optional=item.get("presence") == _OPTIONAL,
                many=item.get("presence") == _DYNAMIC,
                value=bool(item.get("value") or read >> index & 1),
            )
            for index, item in enumerate(self._inputs)
        ]
        input_names = [item.name for item in self.inputs]
        self.outputs = [self._output(item) for item in self._outputs]
        #: The name that the C++ has for each tensor. An output that overwrites an input has that input's.
        self.cpp_names = dict(zip(input_names, input_names, strict=True)) | {
            output.name: item["name"] for output, item in zip(self.outputs, self._outputs, strict=True)
        }
        #: The inputs that an aclnn caller gives as numbers, and those of them that may hold several.
        self.scalars = [
            item["name"] for item in self._inputs if item.get("scalar") or item.get("scalar_list")
        ]
        self.scalar_lists = [item["name"] for item in self._inputs if item.get("scalar_list")]
        #: The outputs that have an input's shape, with that input.
        self.shaped_like = {
            output.name: item["follow_shape"]
            for output, item in zip(self.outputs, self._outputs, strict=True)
            if "follow_shape" in item
        }
        self.attrs: dict[str, Attr] = {}
        self.attr_types: dict[str, str] = {}
        for item in record.get("attrs", []):
            name = item["name"] + "_" * (item["name"] in (*KEYWORDS, "options", *self.cpp_names))
            self.attr_types[name] = item.get("type", "int")
            self.attrs[name] = Attr(_default(item))

    @property
    def chips(self) -> list[str]:
        return [key.removeprefix("soc ") for key in self._record if key.startswith("soc ")]

    def config(self, soc: Soc) -> Mapping[str, Any] | None:
        """What AddConfig says for this chip; None if the operator does not run there."""
        return next(
            (self._record[key] for unit in units(soc) if (key := f"soc {unit}") in self._record), None
        )

    def rows(self, soc: Soc) -> list[Row]:
        """One row for each combination of dtypes, in the declared order, with ND where there is a choice."""
        config = self.config(soc)
        if config is None:
            return []
        items = [
            _overlaid(item, config.get(role, []))
            for role, declared in (("inputs", self._inputs), ("outputs", self._outputs))
            for item in declared
        ]
        found: dict[tuple[int, ...], Row] = {}
        for codes, formats in itertools.islice(self._combinations(items), _MOST_ROWS):
            if all(code in DTYPE_NAMES for code in codes) and all(each in _PLAIN_FORMATS for each in formats):
                dtypes = dict(zip(self.cpp_names, (DTYPE_NAMES[code] for code in codes), strict=True))
                if codes not in found or set(formats) == {FORMAT_ND}:
                    found[codes] = Row(dtypes, dict(zip(self.cpp_names, formats, strict=True)))
        return list(found.values())

    def _combinations(self, items: list[dict[str, Any]]) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
        """Lists from DataType and Format go side by side. One from DataTypeList combines with all the rest."""
        lengths = {len(item[key]) for item in items for key in ("dtypes", "formats") if key in item}
        if len({len(item["dtypes"]) for item in items if "dtypes" in item} - {1}) > 1:
            raise InputError(f"the tensors in {self.name}'s definition list different numbers of dtypes")
        names = [item["name"] for item in items]
        for column in range(max(lengths, default=1)):
            formats = [_at(item.get("formats") or [_best_format(item)], column) for item in items]
            choices = [
                [_at(item["dtypes"], column)] if item.get("dtypes") else item.get("any_dtype", [None])
                for item in items
            ]
            for codes in itertools.product(*choices):
                followed = (item.get("follow_dtype") for item in items)
                yield (
                    tuple(
                        codes[names.index(name)] if name in names else code
                        for name, code in zip(followed, codes, strict=True)
                    ),
                    tuple(formats),
                )

    def _output(self, item: Mapping[str, Any]) -> Output:
        name, many = item["name"], item.get("presence") == _DYNAMIC
        if name in (given["name"] for given in self._inputs):
            return Output(f"{name}_out", alias=name, many=many)
        return Output(name, init=float(item["init"][0]) if item.get("init") else None, many=many)


def _overlaid(item: dict[str, Any], chip_items: list[dict[str, Any]]) -> dict[str, Any]:
    """A tensor's declaration for one chip, whose own lists replace the general ones."""
    own = next((other for other in chip_items if other["name"] == item["name"]), {})
    replaced = {"dtypes", "any_dtype", "formats", "any_format"} if {"dtypes", "any_dtype"} & set(own) else ()
    return {key: value for key, value in item.items() if key not in replaced} | own


def _at(values: list[int], column: int) -> int:
    return values[min(column, len(values) - 1)]


def _best_format(item: Mapping[str, Any]) -> int:
    formats = item.get("any_format") or [FORMAT_ND]
    return FORMAT_ND if FORMAT_ND in formats else formats[0]


def _default(item: Mapping[str, Any]) -> Any:
    """None for a required attribute with no default."""
    kind, value = item.get("type", "int"), item.get("default")
    if value is None:
        return _EMPTY.get(kind, ()) if item.get("presence") == _OPTIONAL else None
    convert: Any = {"bool": bool, "float": lambda text: float(str(np.float32(text)))}.get(
        kind.removeprefix("list of "), lambda same: same
    )
    return tuple(map(convert, value)) if kind.startswith("list") else convert(value)
