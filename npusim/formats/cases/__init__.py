"""The case files of the vendor's test tools, read into one plain model. Nothing in them is evaluated."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from npusim.errors import InputError
from npusim.formats.cases.atk import atk_case
from npusim.formats.cases.fields import keyed, place
from npusim.formats.cases.model import MAX_CASES, Attribute, Case, CaseFile, Tensor, Values
from npusim.formats.cases.msopst import msopst_cases
from npusim.formats.cases.ttk import ttk_cases
from npusim.formats.documents import FilePath, parse_json, read_text

__all__ = ["Attribute", "Case", "CaseFile", "Tensor", "Values", "read_cases"]


def read_cases(path: FilePath) -> CaseFile:
    """The cases of an ATK JSON, TTK CSV or msOpST JSON file. The content tells which it is."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".json" or text.lstrip()[:1000].replace(" ", "").replace("\n", "").startswith(("[{", '{"')):
        kind, found = _json_cases(parse_json(text, path), path)
    else:
        kind, found = "TTK", ttk_cases(text, path)
    cases = list(islice(found, MAX_CASES + 1))
    _check_count(len(cases), path)
    return CaseFile(os.fspath(path), kind, tuple(_named_apart(cases)))


def _check_count(count: int, path: FilePath) -> None:
    if not count:
        raise InputError(f"{path}: holds no cases")
    if count > MAX_CASES:
        raise InputError(f"{path}: holds more than the limit of {MAX_CASES:,} cases")


def _json_cases(data: object, path: FilePath) -> tuple[str, Iterator[Case]]:
    entries = data if isinstance(data, list) else [data]
    _check_count(len(entries), path)
    keys = keyed(entries[0]) if isinstance(entries[0], dict) else {}
    if "inputs" not in keys and "input_desc" not in keys:
        raise InputError(f"{path}: is no list of cases with 'inputs' (ATK) or with 'input_desc' (msOpST)")

    def cases() -> Iterator[Case]:
        for index, entry in enumerate(entries):
            with place(f"{path}: entry {index + 1}"):
                if "inputs" in keys:
                    yield atk_case(keyed(entry), index)
                else:
                    yield from msopst_cases(keyed(entry), index, os.path.dirname(os.path.abspath(path)))

    return "ATK" if "inputs" in keys else "msOpST", cases()


def _named_apart(cases: list[Case]) -> Iterator[Case]:
    """A name picks one case, so its repeats become name.2, name.3 and so on."""
    written = {case.name for case in cases}
    uses: Counter[str] = Counter()
    for case in cases:
        uses[case.name] += 1
        if uses[case.name] == 1:
            yield case
            continue
        while f"{case.name}.{uses[case.name]}" in written:
            uses[case.name] += 1
        yield replace(case, name=f"{case.name}.{uses[case.name]}")
