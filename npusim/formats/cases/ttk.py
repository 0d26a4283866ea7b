"""TTK's CSV: kernel cases, and aclnn cases, whose tensor columns include the outputs."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from npusim.errors import InputError
from npusim.formats.cases import fields
from npusim.formats.cases.literals import literal
from npusim.formats.cases.model import Argument, Attribute, CannotRun, Case, Tensor, Values
from npusim.formats.documents import FilePath

HEADER_WITHIN_LINES = 50
MAX_LINES = 250_000

_SHAPE_COLUMNS = {"input_shapes", "tensor_view_shapes"}
_OLD_NAMES = {
    "stc_inputs": "input_shapes",
    "stc_input_dtypes": "input_dtypes",
    "stc_outputs": "output_shapes",
    "stc_input_as_list_distribution": "input_as_list_distribution",
    "manual_input_data_binaries": "manual_input_binaries",
}

Row = dict[str, str]


def ttk_cases(text: str, path: FilePath) -> Iterator[Case]:
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path}: has more than the limit of {MAX_LINES:,} lines")
    lines = io.StringIO(text)
    line, separator, columns = _find_header(lines, path)
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"{path}:{line}: the column {twice[0]} is there twice")
    with fields.place(f"{path}:{line}"):
        fields.refuse_misspelt(columns, ("input_data_ranges", "attributes", "is_enabled", "soc_series"))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    header_line, count = line, 0
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            first = next(filter(None, cells), "#")
            if not first.startswith("#") and not (_column(first) in columns and _columns(cells) == columns):
                count += 1
                with fields.place(f"{path}:{line + 1}"):
                    yield _case(_row(columns, cells), count)
            line = header_line + reader.line_num
    except csv.Error as error:
        cause = "a quoted cell never ends; was the file cut?" if "end of data" in str(error) else error
        raise InputError(f"{path}:{line + 1}: not valid CSV: {cause}") from None


def _column(cell: str) -> str:
    name = fields.key_of(cell)
    return _OLD_NAMES.get(name, name)


def _columns(cells: list[str]) -> list[str]:
    return [_column(cell) for cell in cells]


def _find_header(lines: Iterator[str], path: FilePath) -> tuple[int, str, list[str]]:
    """The header's line number, separator and columns. The shapes column gives it away, under any title."""
    for number, line in enumerate(islice(lines, HEADER_WITHIN_LINES), 1):
        for separator in ",;\t|":
            columns = _columns(line[:10_000].split(separator))
            if len(columns) > 1 and _SHAPE_COLUMNS.intersection(columns):
                return number, separator, columns
    raise InputError(
        f"{path}: is neither JSON (ATK, msOpST) nor a TTK table: none of its first {HEADER_WITHIN_LINES} "
        "lines is a header with the column input_shapes or tensor_view_shapes"
    )


def _row(columns: list[str], cells: list[str]) -> Row:
    if any(cells[len(columns) :]) and columns[-1] != "remark":
        raise InputError(f"{len(cells)} cells under {len(columns)} columns; a cell with commas needs quotes")
    return {name: cell for name, cell in zip(columns, cells, strict=False) if cell}


def _cell(row: Row, column: str, convert: Callable[[Any], Any], default: Any = None) -> Any:
    """A cell's value. Without a default, the cell must be there."""
    if column not in row:
        if default is None:
            raise InputError(f"the row has no {column}; complete it, or start it with # if it is no case")
        return default
    with fields.place(column):
        return convert(literal(row[column]))


def _case(row: Row, number: int) -> Case:
    name = fields.label(row.get("testcase_name", number))
    op = fields.label(row.get("api_name") or row.get("op_name", ""))
    try:
        inputs, outputs = _aclnn_tensors(row) if "tensor_view_shapes" in row else _kernel_tensors(row)
    except CannotRun as reason:
        return Case(name, op, skip=str(reason))
    socs = _cell(row, "soc_series", lambda value: tuple(map(fields.label, _several(value))), ())
    attrs = _cell(row, "attributes", _attributes, ())
    return Case(name, op, inputs, attrs, outputs, socs, skip=_skip_reason(row))


def _skip_reason(row: Row) -> str:
    with fields.place("is_enabled"):
        if not fields.flag(row.get("is_enabled", True)):
            return "the file disables it"
    for column in ("manual_input_binaries", "scalar_dtypes"):
        if row.get(column, "").strip("()[]{}, ") not in ("", "None"):
            return f"the column {column} is not supported"
    return ""


def _attributes(value: Any) -> tuple[Attribute, ...]:
    if value and not isinstance(value, dict):
        raise InputError(f"expected {{'name': value}}, not {fields.shown(value)}")
    return tuple(Attribute(fields.label(name), item) for name, item in (value or {}).items())


def _several(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else () if value is None else (value,)


def _nested(value: Any) -> bool:
    return isinstance(value, tuple) and any(isinstance(item, tuple) for item in value)


def _per_tensor(value: Any) -> tuple[Any, ...]:
    """A cell of shapes or ranges. Without a comma, `((2, 3))` is one bare tuple, and means `((2, 3),)`."""
    items = _several(value)
    return items if _nested(items) or all(item is None for item in items) else (items,)


def _shapes(value: Any) -> list[Any]:
    """Per tensor: None, a shape, or a list of shapes."""
    return [
        None if item is None else [*map(fields.shape_of, item)] if _nested(item) else fields.shape_of(item)
        for item in _per_tensor(value)
    ]


def _dtypes(value: Any) -> list[Any]:
    return [
        _dtypes(item) if isinstance(item, tuple) else item and fields.dtype_name(item)
        for item in _several(value)
    ]


def _ranges(value: Any) -> list[Any]:
    return [_ranges(item) if _nested(item) else _range(item) for item in _per_tensor(value)]


def _range(value: Any) -> Values:
    low, high, *extras = (*_several(value), None, None)
    if len(_several(value)) == 1:
        high = low
    if low is None:
        low = -2 if high is None else min(-2, fields.number(high))
    if high is None:
        high = max(2, fields.number(low))
    return fields.between(low, high, tuple(extra for extra in extras if extra is not None))


def _pick(choices: Any, *indexes: int) -> Any:
    """The entry for a tensor. Files give one entry for several tensors, so the last one repeats."""
    while isinstance(choices, list):
        choices = choices[min(indexes[0] if indexes else 0, len(choices) - 1)] if choices else None
        indexes = indexes[1:]
    return choices


def _tensors(row: Row, shape_column: str, dtype_column: str) -> list[Argument]:
    shapes, dtypes = _cell(row, shape_column, _shapes), _cell(row, dtype_column, _dtypes)
    if dtypes and not shapes:
        shapes = [()]  # `(())` without its comma

    def tensor(shape: tuple[int, ...], *indexes: int) -> Tensor:
        if not (dtype := _pick(dtypes, *indexes)):
            raise CannotRun(f"{dtype_column} gives no dtype for tensor {indexes[0] + 1}")
        return Tensor(shape, dtype)

    return [
        tuple(tensor(member, n, m) for m, member in enumerate(shape))
        if isinstance(shape, list)
        else (None if shape is None else tensor(shape, n))
        for n, shape in enumerate(shapes)
    ]


def _with_ranges(row: Row, inputs: list[Argument]) -> list[Argument]:
    ranges = _cell(row, "input_data_ranges", _ranges, [])

    def ranged(tensor: Tensor, *indexes: int) -> Tensor:
        return replace(tensor, values=_pick(ranges, *indexes) or Values())

    return [
        tuple(ranged(member, n, m) for m, member in enumerate(given))
        if isinstance(given, tuple)
        else given and ranged(given, n)
        for n, given in enumerate(inputs)
    ]


def _spread(arguments: list[Argument]) -> tuple[Tensor, ...]:
    return tuple(tensor for given in arguments for tensor in _several(given))


def _whole_numbers(value: Any) -> list[int]:
    return [fields.whole(item) for item in _several(value)]


def _kernel_tensors(row: Row) -> tuple[tuple[Argument, ...], tuple[Tensor, ...]]:
    rest = iter(_with_ranges(row, _tensors(row, "input_shapes", "input_dtypes")))
    # The older way to write tensor lists: the length of each input's list, or 0 for a plain tensor.
    lengths = _cell(row, "input_as_list_distribution", _whole_numbers, [])
    inputs = [_spread(list(islice(rest, min(n, 10_000)))) if n > 0 else next(rest, None) for n in lengths]
    outputs: tuple[Tensor, ...] = ()
    # A word such as ELEWISE leaves the shapes to be inferred.
    if "output_dtypes" in row and not row.get("output_shapes", "inferred").isidentifier():
        outputs = _spread(_tensors(row, "output_shapes", "output_dtypes"))
    return (*inputs, *rest), outputs


def _aclnn_tensors(row: Row) -> tuple[tuple[Argument, ...], tuple[Tensor, ...]]:
    tensors = _tensors(row, "tensor_view_shapes", "tensor_dtypes")
    strides = _cell(row, "tensor_view_strides", _per_tensor, ())
    offsets = _cell(row, "tensor_view_offsets", _several, ())
    with fields.place("tensor_view_strides and tensor_view_offsets"):
        for n, (tensor, steps) in enumerate(zip(tensors, strides, strict=False)):
            if steps and isinstance(tensor, Tensor):
                tensors[n] = _viewed(tensor, steps, offsets[n] if n < len(offsets) else 0)
    indexes = _cell(row, "output_tensor_indexes", _whole_numbers, [-1])
    if not all(-len(tensors) <= n < len(tensors) for n in indexes):
        raise InputError(f"output_tensor_indexes is {fields.shown(indexes)}, with {len(tensors)} tensors")
    written = [n % len(tensors) for n in indexes]
    inputs = [tensor for n, tensor in enumerate(tensors) if n not in written]
    return tuple(_with_ranges(row, inputs)), _spread([tensors[n] for n in written])


def _viewed(tensor: Tensor, steps: Any, offset: Any) -> Tensor:
    strides, start = tuple(_whole_numbers(steps)), fields.whole(offset or 0)
    if len(strides) != len(tensor.shape) or min(*strides, start) < 0:
        raise InputError(f"{fields.shown(strides)} from {start} is no view of shape {tensor.shape}")
    return replace(tensor, strides=strides, offset=start)
