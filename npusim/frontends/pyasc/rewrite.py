"""Rewrites a jit function so that its control flow goes through a `Scope`.

It stays the user's own Python, on the same lines: findings, tracebacks and pdb work as in any kernel.
"""

from __future__ import annotations

import ast
import builtins
import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from types import CodeType, FunctionType
from typing import Any

from npusim.errors import InputError
from npusim.frontends.pyasc.scope import Block
from npusim.frontends.pyasc.values import SCOPE

_BUILTINS = {
    "dict",
    "float",
    "int",
    "isinstance",
    "issubclass",
    "len",
    "list",
    "range",
    "repr",
    "str",
    "tuple",
    "type",
}
_DEBUGGING = ("print", "breakpoint")
_MUTATORS = ("append", "extend", "insert", "pop", "remove", "clear", "update", "setdefault", "reverse")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_INNER_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, *_COMPREHENSIONS)
_STATEMENTS = (
    *(ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Assert, ast.Expr),
    *(ast.For, ast.If, ast.Pass, ast.Return, ast.While, ast.With),
)
_EXPRESSIONS = {
    **dict.fromkeys(_COMPREHENSIONS, "a comprehension"),
    ast.Lambda: "a lambda",
    ast.Dict: "a dict display",
    ast.Set: "a set display",
    ast.Starred: "a starred expression",
    ast.NamedExpr: "the := operator",
    ast.In: "the `in` operator",
    ast.NotIn: "the `in` operator",
}


def rewritten(function: Any) -> tuple[Callable[..., Any], list[Block]]:
    """`function` with a Scope as an extra first parameter, and the blocks that the Scope must know."""
    definition, code = _definition(function), function.__code__
    rewriter = _Rewriter(function, definition)
    body = rewriter.statements(definition.body)
    arguments = definition.args
    if (
        arguments.defaults
        or arguments.kwonlyargs
        or arguments.posonlyargs
        or arguments.vararg
        or arguments.kwarg
    ):
        body.insert(
            0, _statement(definition, "refuse", "default values, or *, ** and / among the parameters")
        )
    parameters = ", ".join([SCOPE, *inspect.signature(function).parameters])
    # The outer function makes the original's free variables free again, and keeps the function's own name global.
    outer: Any = ast.parse(f"def outer({', '.join(code.co_freevars)}):\n def _({parameters}): pass")
    inner = outer.body[0].body[0]
    inner.body = body
    ast.copy_location(inner, definition)
    module = compile(ast.fix_missing_locations(outer), code.co_filename, "exec", dont_inherit=True)
    new = _only_code(_only_code(module)).replace(co_name=code.co_name)
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(cells[name] for name in new.co_freevars)
    return FunctionType(new, function.__globals__, closure=closure), rewriter.blocks


def _definition(function: Any) -> ast.FunctionDef:
    try:
        lines, first = inspect.getsourcelines(function.__code__)
    except OSError:
        raise InputError(f"pyasc needs the source of {function.__name__!r}: define it in a file") from None
    indented = lines[0][0].isspace()
    tree: Any = ast.parse("if 1:\n" * indented + "".join(lines))
    ast.increment_lineno(tree, first - 1 - indented)
    definition = tree.body[0].body[0] if indented else tree.body[0]
    if not isinstance(definition, ast.FunctionDef):
        raise InputError("asc.jit takes a function made with def")
    return definition


def _only_code(code: CodeType) -> CodeType:
    return next(constant for constant in code.co_consts if isinstance(constant, CodeType))


def _walk(node: ast.AST, into_statements: bool = True) -> Iterator[ast.AST]:
    """The nodes below `node` that run in the function's own frame."""
    yield node
    if not isinstance(node, _INNER_SCOPES):
        for child in ast.iter_child_nodes(node):
            is_annotation = child is getattr(node, "annotation", None)
            if not is_annotation and (into_statements or not isinstance(child, ast.stmt)):
                yield from _walk(child, into_statements)


def _names(nodes: Iterable[ast.AST], context: type, into_statements: bool = True) -> frozenset[str]:
    found = set()
    for node in (node for root in nodes for node in _walk(root, into_statements)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, context):
            found.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            found.add(node.target.id)
    return frozenset(found)


def _call(place: Any, method: str, *args: Any, keywords: Iterable[ast.keyword] = ()) -> ast.Call:
    """`scope.method(*args)`, on the first line of `place`."""
    function = ast.Attribute(ast.Name(SCOPE, ast.Load()), method, ast.Load())
    values = [arg if isinstance(arg, ast.AST) else ast.Constant(arg) for arg in args]
    return _on_line(ast.Call(function, values, list(keywords)), place)  # type: ignore[arg-type]


def _statement(place: Any, method: str, *args: Any) -> ast.stmt:
    return _on_line(ast.Expr(_call(place, method, *args)), place)


def _on_line(node: Any, place: Any) -> Any:
    node.lineno = node.end_lineno = place.lineno
    node.col_offset = node.end_col_offset = place.col_offset
    return node


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: Any, definition: ast.FunctionDef) -> None:
        code = function.__code__
        self.blocks: list[Block] = []
        self._defined = {*code.co_varnames, *code.co_cellvars, *code.co_freevars, *function.__globals__}
        outer, cells = function.__globals__, inspect.getclosurevars(function).nonlocals
        #: Variables of an enclosing function, which the compiler never sees, that hide a global.
        self._hiding = {name for name, value in cells.items() if outer.get(name, value) is not value}
        compound = [node for root in definition.body for node in _walk(root) if hasattr(node, "orelse")]
        #: The variables that a region may take out of scope.
        self._scoped = _names(compound, ast.Store)

    def statements(self, nodes: list[ast.stmt]) -> list[ast.stmt]:
        return [new for node in nodes for new in self._rewrite(node)]

    def _rewrite(self, node: ast.stmt) -> list[ast.stmt]:
        notices = [_statement(node, *notice) for notice in self._notices(node)]
        assigned = sorted(_names([node], ast.Store, into_statements=False))
        record = [_statement(node, "assign", *assigned)] if assigned else []
        if isinstance(node, ast.If | ast.For | ast.While):
            return [*notices, *self._compound(node, record)]
        if isinstance(node, ast.With):
            node.body = [*record, *self.statements(node.body)]
            return [*notices, node]
        if not isinstance(node, _STATEMENTS):
            inner = sorted(_names([node], ast.Store))
            return [*notices, node, _statement(node, "assign", *inner)]
        return [*notices, self.visit(node), *record]

    def _notices(self, statement: ast.stmt) -> Iterator[tuple[str, ...]]:
        """The calls of the Scope that come before a statement."""
        if isinstance(statement, ast.Return):
            yield ("returning",)
        elif isinstance(statement, ast.FunctionDef):
            yield "refuse", "a nested function"
        elif not isinstance(statement, _STATEMENTS):
            yield "refuse", f"the statement `{ast.unparse(statement).split()[0].rstrip(':')}`"
        elif isinstance(statement, ast.For | ast.While) and statement.orelse:
            yield "refuse", "else after a loop"
        elif isinstance(statement, ast.Assign) and len(statement.targets) > 1:
            yield "refuse", "a chained assignment"
        elif isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Attribute):
            yield "refuse", "an augmented assignment to a field", "write s.x = s.x + 1"
        for node in _walk(statement, into_statements=False):
            if type(node) in _EXPRESSIONS:
                yield "refuse", _EXPRESSIONS[type(node)]
            elif isinstance(node, ast.Compare) and len(node.ops) > 1:
                yield "refuse", "a chained comparison", "write (a < b) and (b < c)"
            elif isinstance(node, ast.BoolOp) and len(node.values) > 2:
                yield "refuse", "`and` or `or` with more than two operands", "group them in pairs"
            elif isinstance(node, ast.Name) and node.id in self._hiding:
                yield (
                    "miscompile",
                    f"pyasc reads the global '{node.id}', not the enclosing function's\nrename one",
                )
            elif isinstance(node, ast.Name) and node.id not in self._defined and hasattr(builtins, node.id):
                if node.id in _DEBUGGING:
                    yield "debugging", node.id
                elif node.id not in _BUILTINS:
                    yield "refuse", f"the builtin {node.id}"

    def _compound(self, node: ast.If | ast.For | ast.While, record: list[ast.stmt]) -> list[ast.stmt]:
        number, block = len(self.blocks), _block(node)
        self.blocks.append(block)
        start = []
        if isinstance(node, ast.If):
            node.test = _call(node, "branch", number, self.visit(node.test))
        elif isinstance(node, ast.While):
            start = [_statement(node, "start_while", number)]
            node.test = _call(node, "go_on", number, self.visit(node.test))
        elif isinstance(call := node.iter, ast.Call):
            self.generic_visit(call)
            node.iter = _call(node, "loop", number, call.func, *call.args, keywords=call.keywords)
        else:
            node.iter = _call(node, "other_loop", self.visit(node.iter))
        node.body = [*record, *self.statements(node.body)]
        node.orelse = self.statements(node.orelse)
        updates = "".join(
            f" if {name!r} in {SCOPE}.changes: {name} = {SCOPE}.changes[{name!r}]\n"
            for name in sorted(block.assigned)
        )
        end = ast.parse(f"if {SCOPE}.leave({number}):\n{updates or ' pass'}").body[0]
        for part in ast.walk(end):
            _on_line(part, node)
        return [*start, node, end]

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, _INNER_SCOPES) else super().visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Load) and node.id in self._scoped:
            return _call(node, "read", node.id, node)
        return node

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> ast.expr:
        holder = node.value
        self.generic_visit(node)
        changes = isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in _MUTATORS
        if changes and isinstance(holder, ast.Name):
            node.value = _call(node, "mutate", holder.id, node.value)
        elif changes and isinstance(holder, ast.Attribute):
            node.value = _call(node, "inner", node.value)
        return node

    visit_Subscript = visit_Attribute

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        is_and = isinstance(node.op, ast.And)
        return reduce(lambda a, b: _call(node, "logical", is_and, a, b), map(self.visit, node.values))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return _call(node, "negated", node.operand) if isinstance(node.op, ast.Not) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        node.test = _call(node, "truth", node.test)
        return _call(node, "chosen", node)

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        self.generic_visit(node)
        node.test = _call(node, "asserted", node.test)
        return node


def _block(node: ast.If | ast.For | ast.While) -> Block:
    assigned, read = _names([node], ast.Store), _names(node.body, ast.Load)
    if isinstance(node, ast.If):
        return Block(assigned, always=_names(node.body, ast.Store) & _names(node.orelse, ast.Store))
    if isinstance(node, ast.While):
        return Block(assigned, read, tested=_names([node.test], ast.Load))
    return Block(assigned, read, index=getattr(node.target, "id", ""))
