"""Text, YAML and JSON files as people save them, to plain data. Nothing in them is evaluated."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import yaml

from npusim.errors import InputError

FilePath = str | os.PathLike[str]

MAX_YAML_BYTES = 1 << 20
MAX_YAML_VALUES = 100_000  # with every alias expanded
MAX_TEXT_BYTES = 32 << 20
MAX_JSON_GROUPS = 1_000_000
MAX_DEPTH = 32

#: Tried in this order, for a file with no byte-order mark. GB18030 includes GBK, and Latin-1 takes any bytes.
_ENCODINGS = ("utf-8", "gb18030", "windows-1252", "latin-1")


@contextmanager
def opened(path: FilePath) -> Iterator[BinaryIO]:
    """The file, open for reading bytes. Whatever the system refuses becomes an InputError."""
    if "\0" in os.fspath(path) or not os.fspath(path):
        raise InputError(f"{os.fspath(path)!r} is not a file name")
    try:
        with open(os.path.expanduser(path), "rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except IsADirectoryError:
        raise InputError(f"{path}: is a folder, not a file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None


def read_text(path: FilePath, limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a file of at most `limit` bytes, with every line end as "\\n"."""
    from bs4.dammit import UnicodeDammit  # slow to import, and the built-in chips do without it

    with opened(path) as file:
        raw = file.read(limit + 1)
    if len(raw) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit:,} bytes for this kind of file")
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: is a workbook or an archive, not text; save it as CSV, or unpack it")
    text = UnicodeDammit(raw, user_encodings=list(_ENCODINGS)).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: holds zero bytes, so it is not UTF-8 text; save the file as UTF-8")
    if text.lstrip().startswith("```"):
        raise InputError(f"{path}: starts with a Markdown code fence; remove the lines with ```")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str, path: FilePath) -> Any:
    """The data in JSON text. `path` is for messages. A key given twice is refused."""
    import json  # not needed by most starts

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found and found[key] != value:
                raise InputError(f"{path}: the key {key!r} is given twice in one object, with two values")
            found[key] = value
        return found

    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    if text.count("[") + text.count("{") > MAX_JSON_GROUPS:
        raise InputError(f"{path}: holds more than the limit of {MAX_JSON_GROUPS:,} lists and objects")
    too_deep = InputError(f"{path}: is nested deeper than the limit of {MAX_DEPTH} levels")
    try:
        data = json.loads(text, object_pairs_hook=mapping)
    except json.JSONDecodeError as error:
        cause = _json_cause(error.msg, text[: error.pos].rstrip(), text[error.pos :].strip())
        raise InputError(f"{path}:{error.lineno}:{error.colno}: not valid JSON: {cause}") from None
    except RecursionError:
        raise too_deep from None
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{path}: holds a number with thousands of digits") from None
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        groups = [item for item in level if isinstance(item, list | dict)]
        if not groups:
            return data
        level = [item for group in groups for item in (group.values() if isinstance(group, dict) else group)]
    raise too_deep


def _json_cause(message: str, before: str, after: str) -> str:
    """The parser's complaint, in the terms of what people do to JSON files."""
    if not after or (message.startswith("Unterminated") and "\n" not in after):
        return "the file ends too early; was it cut?"
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments; remove this one"
    if re.match(r",\s*[\]}]", before[-1:] + after[:1]) or "trailing comma" in message:
        return "remove the comma before the closing bracket"
    if after[0] in "'“”‘’":
        return f'text needs straight double quotes ("), not {after[0]}'
    return f"{message[0].lower()}{message[1:].removesuffix(' at')}, at {after[:20]!r}"


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """The safe loader without YAML 1.1's traps: 1e3 is a number, 040 is forty, a date stays text."""

    def construct_int(self, node: yaml.ScalarNode) -> int:
        return int(node.value) if node.value.lstrip("+-").isdigit() else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_int)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)
_Loader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"[-+]?\d+$"), list("-+0"))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)
_PLAIN_TAGS = {None, "!"} | {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "seq", "map")}


def read_own_yaml(path: FilePath) -> Any:
    """The data in one of the package's own files, which needs no checks."""
    with open(path, "rb") as file:
        return yaml.load(file, _Loader)


def read_yaml(path: FilePath) -> Any:
    """The dicts, lists and scalars in a YAML file; None for an empty one."""
    text = read_text(path, MAX_YAML_BYTES)
    try:
        _check_events(yaml.parse(text, _Loader))
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        row = mark.line if mark else 0
        cause = " ".join(f"{error.context or ''} {error.problem or ''}".split())
        lines = text.split("\n")[: row + 1][-2:]
        if re.match(r" *\t", lines[-1]):
            cause = "this line is indented with a tab; YAML needs spaces"
        elif odd := re.search("[\u00a0\u3000：]", re.sub("#.*", "", "\n".join(lines))):
            cause += f"; on this line or the one before, type a plain space or colon for {odd[0]!a}"
        raise InputError(f"{path}:{row + 1}: {cause}") from None
    except (yaml.YAMLError, ValueError, IndexError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None


@dataclass
class _Open:
    """A list or mapping whose end has not come yet."""

    anchor: str | None
    values_before: int
    is_mapping: bool
    children: int = 0
    key_lines: dict[str, int] = field(default_factory=dict)


def _check_events(events: Iterator[Any]) -> None:
    """Refuses what the loader would take silently, or choke on, before it builds anything."""
    stack: list[_Open] = []
    anchor_sizes: dict[str | None, int] = {}
    values = 0
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            ended = stack.pop()
            anchor_sizes[ended.anchor] = values - ended.values_before
        if not isinstance(event, yaml.NodeEvent):
            continue
        if stack:
            _add_child(stack[-1], event)
        if getattr(event, "tag", None) not in _PLAIN_TAGS:
            raise _refusal(event, "YAML tags are not supported; write plain numbers, text, lists and keys")
        if isinstance(event, yaml.AliasEvent):
            if any(event.anchor == parent.anchor for parent in stack):
                raise _refusal(event, f"the alias *{event.anchor} refers to itself")
            values += anchor_sizes.get(event.anchor, 1)
        else:
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_Open(event.anchor, values, isinstance(event, yaml.MappingStartEvent)))
            values += 1
        if len(stack) > MAX_DEPTH:
            raise _refusal(event, f"is nested deeper than the limit of {MAX_DEPTH} levels")
        if values > MAX_YAML_VALUES:
            raise _refusal(event, f"holds more than the limit of {MAX_YAML_VALUES:,} values, aliases counted")


def _add_child(parent: _Open, event: Any) -> None:
    if parent.is_mapping and parent.children % 2 == 0 and isinstance(event, yaml.ScalarEvent):
        if first := parent.key_lines.get(event.value):
            raise _refusal(event, f"the key {event.value!r} is given twice (first on line {first})")
        parent.key_lines[event.value] = event.start_mark.line + 1  # type: ignore[union-attr]
    parent.children += 1


def _refusal(event: Any, cause: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=event.start_mark)
