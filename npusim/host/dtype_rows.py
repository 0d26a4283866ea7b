"""The combinations of dtypes that an operator takes. They are kept by name, so an unused one costs no import."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from npusim.chips.soc import Soc, load_soc
from npusim.errors import InputError, require_known
from npusim.host.parameters import several
from npusim.host.spec import each
from npusim.numerics.dtypes import NOT_IN_NUMPY, as_dtype, dtype_name

#: The dtype of each tensor, by the tensor's name; and the same with the dtypes' names.
Row = dict[str, np.dtype]
NameRow = dict[str, str]


class DtypeRows:
    """An operator's `dtypes` and `socs`, checked. `tensors` are the names of its inputs and outputs."""

    def __init__(
        self, owner: str, tensors: Sequence[str], given: Any, families: Sequence[str] | None
    ) -> None:
        self._owner, self._tensors, self._families, self.given = owner, tensors, families, given
        by_family = isinstance(given, Mapping) and not set(given) & set(tensors)
        self._rows = {
            family and load_soc(family).family: [self._row(entry) for entry in several(entries)]
            for family, entries in (given.items() if by_family else [(None, given)])
        }

    def on(self, soc: Soc) -> list[NameRow]:
        if self._families is not None and soc.family not in self._families:
            return []
        return self._rows.get(soc.family, self._rows.get(None, []))

    def everywhere(self) -> list[NameRow]:
        return [row for rows in self._rows.values() for row in rows]

    def fitting(self, specs: Mapping[str, Any], soc: Soc) -> Row:
        """The first row that fits the tensors in `specs`."""
        rows = self.on(soc)
        if not rows:
            families = ", ".join(self._families or map(str, self._rows))
            raise InputError(f"{self._owner} runs on {families}, not on {soc.name}")
        given = [(name, dtype_name(spec.dtype)) for name, value in specs.items() for spec in each(value)]
        for row in rows:
            if all(row[name] == dtype for name, dtype in given):
                return as_dtypes(row)
        takes = ", ".join(
            dict.fromkeys(_describe({name: row[name] for name, _ in given}.items()) for row in rows)
        )
        raise InputError(
            f"{self._owner} does not take dtype {_describe(given)} on {soc.name}; it takes {takes}"
        )

    def narrowed(self, output: str, dtype: Any) -> "DtypeRows":
        """Only the rows in which `output` has this dtype."""
        name, twin = dtype_name(dtype), copy.copy(self)
        require_known(
            "dtype", [name], dict.fromkeys(row[output] for row in self.everywhere()), f"the output '{output}'"
        )
        twin._rows = {
            family: [row for row in rows if row[output] == name] for family, rows in self._rows.items()
        }
        return twin

    def _row(self, entry: Any) -> NameRow:
        if not isinstance(entry, Mapping):
            return dict.fromkeys(self._tensors, dtype_name(entry))
        require_known("input or output", entry, self._tensors, self._owner)
        first = next(iter(entry.values()))
        return {name: dtype_name(entry.get(name, first)) for name in self._tensors}


def as_dtypes(row: NameRow) -> Row:
    return {name: as_dtype(dtype) for name, dtype in row.items()}


def usable_in_numpy(given: Any) -> Any:
    """A declaration in which each name that NumPy does not know, such as "bfloat16", has become that dtype."""
    if isinstance(given, Mapping):
        return {key: usable_in_numpy(value) for key, value in given.items()}
    if type(given) in (list, tuple):
        return type(given)(map(usable_in_numpy, given))
    return as_dtype(given) if isinstance(given, str) and given in NOT_IN_NUMPY else given


def _describe(dtypes: Iterable[tuple[str, str]]) -> str:
    pairs = list(dtypes)
    if len({dtype for _, dtype in pairs}) == 1:
        return pairs[0][1]
    return "(" + ", ".join(f"{name} {dtype}" for name, dtype in pairs) + ")"
