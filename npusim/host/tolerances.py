"""Which of an operator's tolerances applies to an output."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from npusim.errors import InputError, unknown_name
from npusim.numerics.dtypes import dtype_name
from npusim.numerics.measures import Tolerance


class Tolerances:
    """An operator's `tolerance`, checked. `rows` gives the outputs' dtypes by name, for each combination."""

    def __init__(self, owner: str, given: Any, rows: Sequence[Mapping[str, str]]) -> None:
        self._owner, self._rows = owner, rows
        self._outputs = list(dict.fromkeys(name for row in rows for name in row))
        #: By (output, dtype), where None stands for any.
        self._table: dict[tuple[str | None, str | None], Tolerance] = {}
        self._read(given, None, None)
        # One table by dtype may serve several operators, so a spare dtype is refused only if all are spare.
        for output in dict.fromkeys(output for output, _ in self._table):
            self._require_use(output)

    def of(self, output: str | None, dtype: str) -> Tolerance | None:
        """The tolerance for an output of this dtype. None means the vendor's standard."""
        for key in ((output, dtype), (output, None), (None, dtype)):
            if key in self._table:
                return self._table[key]
        shared = self._table.get((None, None))
        floats = any("float" in own for row in self._rows for own in row.values())
        if shared and floats and "float" not in dtype:
            return dataclasses.replace(
                shared, rtol=0
            )  # meant for the floats, it would let a wrong index pass
        return shared

    def _read(self, given: Any, output: str | None, dtype: str | None) -> None:
        if isinstance(given, Tolerance):
            self._table[output, dtype] = given
        elif isinstance(given, Mapping) and dtype is None:
            for key, value in given.items():
                if output is None and isinstance(key, str) and key in self._outputs:
                    self._read(value, key, None)
                else:
                    self._read(value, output, self._dtype(key))
        elif given is not None:
            raise InputError(
                f"{self._owner}'s tolerance must be an npusim.Tolerance, or a dict of them by output or dtype, "
                f"not {given!r}"
            )

    def _dtype(self, key: Any) -> str:
        try:
            return dtype_name(key)
        except InputError:
            known = dict.fromkeys([*self._outputs, *(dtype for row in self._rows for dtype in row.values())])
            error = unknown_name("output or dtype", key, known, self._owner)
            raise InputError(f"a tolerance applies to nothing: {error}") from None

    def _require_use(self, output: str | None) -> None:
        found = dict.fromkeys(row[name] for row in self._rows for name in row if output in (None, name))
        for (name, dtype), tolerance in self._table.items():
            reached = [own for own in found if name == output and dtype in (None, own)]
            if any(
                own != "bool" or tolerance.outliers or not tolerance.atol + tolerance.rtol for own in reached
            ):
                return
        whose = f"'{output}' is" if output else "its outputs are"
        advice = "; only `outliers` applies to booleans" if "bool" in found else ""
        raise InputError(
            f"{self._owner}'s tolerance applies to nothing: {whose} {' or '.join(found)}{advice}"
        )
