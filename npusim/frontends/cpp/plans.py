"""Turns the tokens of a call into a Python function that makes the call from the channel's slots.

The kinds of a call's arguments are fixed when it is compiled, so the work of matching them to the Python
signature is done once for each such shape.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor
from npusim.frontends.cpp import wire
from npusim.frontends.cpp.definition import DTYPE_NAMES
from npusim.frontends.cpp.signatures import reading
from npusim.frontends.cpp.signatures.records import number_of
from npusim.frontends.cpp.wire import Message, Value
from npusim.numerics.dtypes import as_dtype

#: Takes the `Caller` that holds the channel.
Plan = Callable[[Any], None]

#: Functions that a Caller has a method for, which gets the function first.
_THROUGH_THE_CALLER = {
    "InitBuffer": "named",
    "InitBufPool": "named",
    "printf": "loud",
    "DumpTensor": "loud",
}
#: Calls that take a shape of any rank. In the others, an array of unknown length is a pair.
_ANY_RANK = ("Broadcast", "BroadCast")
#: Calls that may be given what GetPhyAddr returns, as an integer. In C++ that also holds its buffer's number.
_TAKE_ADDRESSES = ("Gather", "Scatter", "Duplicate", "SetValue", "LocalTensor", "printf")
#: In any other call, an array is a mask or a shape.
_TAKE_ADDRESS_LISTS = ("TransDataTo5HD",)


class Plans(dict[bytes, Plan]):
    def __missing__(self, tokens: bytes) -> Plan:
        plan = self[tokens] = plan_for(tokens)
        return plan


PLANS = Plans()


def plan_for(tokens: bytes, caches: bool = True) -> Plan:
    message = wire.parse(tokens)
    source = _Source(message, caches)
    slots = "".join(f"v{slot}, " for slot in range(len(message.layout)))
    lines = [f"{slots}= unpack(caller.memory, {wire.SLOTS})"] if slots else []
    lines += source.runtime_message() if message.name[0] == "!" else source.call()
    names = {**source.constants, "unpack": struct.Struct(f"={message.layout}").unpack_from}
    exec(compile("def plan(caller):\n  " + "\n  ".join(lines), __file__, "exec"), names)
    return names["plan"]


class _Source:
    """The statements of one plan. `v3` is slot 3."""

    def __init__(self, message: Message, caches: bool) -> None:
        self.message = message
        #: A tensor that a call does not change need not be built again for the next.
        self._keeps_tensors = caches and not _may_change_a_tensor(message.name)
        self.constants: dict[str, Any] = {"over": LocalTensor.over}

    def runtime_message(self) -> list[str]:
        message = self.message
        call = f"result = caller.on_{message.name[1:]}({', '.join(map(self._read, message.arguments))})"
        return [call, *self._write(message.result, "result")]

    def call(self) -> list[str]:
        path, arguments = self.message.name, list(self.message.arguments)
        signature, updates = reading.signature(path), reading.spelling(path).updates
        own = [arguments.pop(0)] if reading.is_method(path) else []
        outputs = _take_outputs(path, arguments)
        positional, keywords = bind(signature, self.message.template, arguments)
        texts = [self._read(value) for value in (*own, *positional)]
        for place, (value, parameter) in enumerate(
            zip(positional, signature.positional, strict=False), len(own)
        ):
            if value.kind == "i" and reading.is_type(parameter):  # a ge::DataType
                texts[place] = f"{self._constant(DTYPE_NAMES)}.get({texts[place]})"
        lines, updated = [], _updated(signature, updates, positional)
        if updated is not None:
            is_array = positional[updated].kind == "(" and not positional[updated].name
            lines.append(f"given = {'list' * is_array}({texts[len(own) + updated]})")
            texts[len(own) + updated] = "given"
        texts += [f"{name}={self._read(value)}" for name, value in keywords.items()]
        function = self._constant(reading.resolve(path))
        if method := _THROUGH_THE_CALLER.get(path.rpartition(".")[2]):
            function, texts = f"caller.{method}", [function, *texts]
        lines.append(f"result = {function}({', '.join(texts)})")
        if updates and self.message.result:
            lines.append("result, changed = result")
        elif updates:
            lines.append("changed = given if result is None else result" if updated is not None else "pass")
        lines += self._write(None if updated is None else positional[updated], "changed")
        for place, output in enumerate(outputs):
            lines += self._write(output, f"result[{place}]" if len(outputs) > 1 else "result")
        succeeded = outputs and reading.spelling(path).returns == "bool"
        return lines + self._write(self.message.result, "True" if succeeded else "result")

    def _constant(self, value: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def _dtype(self, value: Value) -> str:
        return self._constant(as_dtype(value.name)) if value.name else "None"

    def _scalar(self, value: Value) -> str:
        index = (wire.SLOTS + 8 * value.slot) // as_dtype(value.name).itemsize
        return f"caller.views[{self._dtype(value)}][{index}]"

    def _bytes(self, value: Value) -> str:
        start = wire.SLOTS + 8 * value.slot
        return f"caller.memory[{start}:{start + int(value.name)}]"

    def _read(self, value: Value, in_array: bool = False) -> str:
        """An expression for a value."""
        kind, name, slot = value.kind, value.name, value.slot
        if kind == "(":
            items = (
                value.items[:2]
                if name == "*" and not any(word in self.message.name for word in _ANY_RANK)
                else value.items
            )
            maker = "" if name in ("", "*") else self._constant(reading.resolve(name))
            return f"{maker}({''.join(f'{self._read(item, True)}, ' for item in items)})"
        if kind in "iu" and self.message.name.rpartition(".")[2] in (
            _TAKE_ADDRESS_LISTS if in_array else _TAKE_ADDRESSES
        ):
            return f"(v{slot} if v{slot} < {wire.UB_START} else caller.integer(v{slot}))"
        expressions: dict[str, Callable[[], str]] = {
            "i": lambda: f"v{slot}",
            "u": lambda: f"v{slot}",
            "b": lambda: f"(v{slot} != 0)",
            "n": lambda: "None",
            "c": lambda: "caller.reporter.soc",
            "f": lambda: self._scalar(value) + ".copy()" * (as_dtype(name).names is not None),
            "e": lambda: f"{self._constant(_Members(reading.resolve(name)))}[v{slot}]",
            "t": lambda: self._dtype(value),
            "m": lambda: self._constant(reading.resolve(name)),
            "r": lambda: self._bytes(value),
            "s": lambda: f"caller.text({self._bytes(value)})",
            "p": lambda: f"caller.pointer({self._dtype(value)}, v{slot})",
            "o": lambda: (
                f"caller.object({self._dtype(value)}, v{slot})" if name else f"caller.objects[v{slot}]"
            ),
            "R": lambda: f"caller.register_file.register({name!r}, v{slot})",
            "P": lambda: f"caller.register_file.register({name!r}, v{slot}, v{slot + 1})",
            "G": lambda: f"caller.global_tensor({self._dtype(value)}, v{slot}, v{slot + 1})",
            "L": lambda: (
                f"over(caller.buffers[v{slot}] or caller.no_buffer(), {self._dtype(value)}, v{slot + 1}, v{slot + 2})"
            ),
        }
        if self._keeps_tensors and (kind == "L" or (kind == "G" and self.message.name.endswith("etValue"))):
            key = f"({name!r}, v{slot}, v{slot + 1}{f', v{slot + 2}' * (kind == 'L')})"
            return f"(caller.tensors.get({key}) or caller.keep({key}, {expressions[kind]()}))"
        return expressions[kind]()

    def _write(self, target: Value | None, value: str) -> list[str]:
        """Statements that put the Python expression `value` into the slots of `target`."""
        if target is None or target.kind in "nctms" or target.name == "*":
            return []
        word = wire.FIRST + target.slot
        if target.kind == "(" and target.name:
            pairs = zip(target.items, reading.field_names(target.name), strict=True)
            return [line for item, name in pairs for line in self._write(item, f"{value}.{name}")]
        if target.kind == "(":
            places = enumerate(target.items)
            return [
                f"if len({value}) > {place}: {line}"
                for place, item in places
                for line in self._write(item, f"{value}[{place}]")
            ]
        if target.kind == "f":  # a name may have both a scalar form and one that returns nothing, as Cast has
            known = f"caller.known({value}, {self._dtype(target)})"
            return [f"{self._scalar(target)} = 0 if {value} is None else {known}"]
        if target.kind == "R":
            return [f"caller.on_assign({self._read(target)}, {value})"]
        if target.kind == "r":
            return [f"{self._bytes(target)} = {value}"]
        if target.kind == "e":
            return [f"caller.words[{word}] = {self._constant(number_of)}({value}) % 2**64"]
        if target.kind in "iub":
            return [f"caller.words[{word}] = 0 if {value} is None else int(caller.known({value})) % 2**64"]
        method = {"L": "put_local", "G": "put_global", "p": "put_pointer", "o": "put_object"}[target.kind]
        return [f"caller.{method}({word}, {value})"]


def _may_change_a_tensor(path: str) -> bool:
    """A queue of depth 0 fills in the tensor that it is given."""
    return path[0] == "!" or path.endswith(("AllocTensor", "DeQue")) or bool(reading.spelling(path).updates)


class _Members(dict[int, Any]):
    def __init__(self, enum: Any) -> None:
        super().__init__((number_of(member), member) for member in enum)
        self._name = enum.__name__

    def __missing__(self, number: int) -> Any:
        raise ValueError(f"{number} is not a {self._name}")


def _take_outputs(path: str, arguments: list[Value]) -> list[Value]:
    """Remove the arguments that receive the result. A struct of the result's type is one without saying so."""
    count, at = min(reading.outputs(path), len(arguments)), reading.spelling(path).out_at
    start = max(len(arguments) - (count or 1), 0) if at is None else at
    if not count and start < len(arguments) and (last := arguments[start]).kind == "(":
        returns = reading.signature(path).returns
        count = last.name not in ("", "*") and reading.resolve(last.name) is returns is not reading.resolve(
            path
        )
    return [arguments.pop(start) for _ in range(count)]


def bind(
    signature: reading.Signature, template: list[Value], arguments: list[Value]
) -> tuple[list[Value], dict[str, Value]]:
    """The positional and keyword arguments of the Python call, once the template's have found their places."""
    if template and template[0].kind == "=":
        return _bind_by_name(signature, template, arguments)
    leading: list[Value] = []
    keywords: dict[str, Value] = {}
    for value in template:
        following = signature.positional[len(leading) : len(leading) + 1]
        if value.kind == "t":
            wanted = any(map(reading.is_type, following)) or (signature.takes_types and not following)
            leading += [value] * (wanted and bool(value.name))
            continue
        after = max((i for i, item in enumerate(signature.keywords) if item.name in keywords), default=0)
        in_turn = signature.keywords[after:] + signature.keywords[:after]
        free = (item for item in in_turn if item.name not in keywords and item.name != "mask")
        name = next((item.name for item in free if _fits(value, item.annotation)), None)
        leads = any(_fits(value, item.annotation) and item.default is item.empty for item in following)
        if name and not leads:
            keywords[name] = value
        elif value.kind not in "iub" or not any(_is_tensor(item.annotation) for item in following):
            leading.append(value)
    return leading + arguments, keywords


def _bind_by_name(
    signature: reading.Signature, template: list[Value], arguments: list[Value]
) -> tuple[list[Value], dict[str, Value]]:
    given = {name.name: value for name, value in zip(template[::2], template[1::2], strict=True)}
    given = {name: value for name, value in given.items() if value.kind != "t" or value.name}
    positional = list(arguments)
    keywords = {item.name: given[item.name] for item in signature.keywords if item.name in given}
    for place, item in enumerate(signature.positional):
        if item.name in given and place <= len(positional):
            positional.insert(place, given[item.name])
        elif item.name in given:
            keywords[item.name] = given[item.name]
    return positional, keywords


def _is_tensor(annotation: Any) -> bool:
    return set(reading.alternatives(annotation)) <= {LocalTensor, GlobalTensor}


def _fits(value: Value, annotation: Any) -> bool:
    kinds = reading.alternatives(annotation)
    if value.kind in "e(" and value.name not in ("", "*"):
        return reading.resolve(value.name) in kinds
    return (value.kind == "b" and bool in kinds) or (value.kind in "iu" and int in kinds)


def _updated(signature: reading.Signature, updates: str | None, positional: list[Value]) -> int | None:
    """The place of the argument that the call changes, if it was passed."""
    if updates == "*":
        return next((place for place, value in enumerate(positional) if value.kind == "p"), None)
    names = [item.name for item in signature.positional[: len(positional)]]
    return names.index(updates) if updates in names else None
