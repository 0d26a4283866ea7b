"""The cells of a TTK file: Python literals with bare nan and inf. They are parsed, and never evaluated."""

import ast
import math
from collections import Counter
from functools import lru_cache
from typing import Any

from npusim.errors import InputError
from npusim.formats.cases.fields import number, plain, shown
from npusim.formats.documents import MAX_DEPTH

MAX_CELL_CHARACTERS = 16_384

_WORDS = {"nan": math.nan, "inf": math.inf, "true": True, "false": False, "none": None, "null": None}


@lru_cache(maxsize=1024)  # most cells repeat down their column
def literal(text: str) -> Any:
    """The value of a cell. Lists become tuples, and a bare word, such as float16, is text."""
    if len(text) > MAX_CELL_CHARACTERS:
        raise InputError(f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters")
    try:
        return _value(ast.parse(plain(text).replace("\n", " "), mode="eval").body, 0)
    except InputError:
        raise
    except SyntaxError as error:
        raise InputError(f"cannot read {shown(text)}: {error.msg}") from None
    except (ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(f"{shown(text)} is not plain data, and nothing in a case file is run") from None


def _value(node: ast.expr | None, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise InputError(f"a cell is nested deeper than the limit of {MAX_DEPTH} levels")
    match node:
        case ast.Constant(value=int() | float() as value):
            return number(value)
        case ast.Constant(value=str() | None as value):
            return value
        case ast.Name(id=word):
            return _WORDS.get(word.lower(), word)
        case ast.Attribute(value=ast.Name(id="torch" | "np" | "numpy" | "math"), attr=word):
            return _WORDS.get(word.lower(), word)
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(_value(item, depth + 1) for item in items)
        case ast.Dict(keys=keys, values=values):
            names = [_value(key, depth + 1) for key in keys]
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise InputError(f"the key {shown(twice[0])} is given twice")
            return {name: _value(item, depth + 1) for name, item in zip(names, values, strict=True)}
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            value = _value(operand, depth + 1)
            return f"-{value}" if isinstance(value, str) else -value
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _value(operand, depth + 1)
        case ast.Call(func=ast.Name(id="float"), args=[argument], keywords=[]):
            return float(number(_value(argument, depth + 1)))
    raise ValueError
