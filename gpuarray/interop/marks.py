"""Marks in the user's source, where an array may cross to or from other code. boundary.py has what they call.

A mark is a test of a type, inline, and a hook for when it passes. No hook stays on the stack while other code runs,
and the hooks are constants of the code, so frames, names and lines are as they were.
"""

import ast
import sys
from collections import defaultdict
from types import CodeType
from typing import Any

from ..core.muting import muted_warnings
from .boundary import HOOKS, PREFIX, constant
from .scopes import Names, name_of, operands_of, root_of

# An inline test needs a second copy of the call, so a call of more nodes than this goes to its hook untested.
MAX_COPIED_NODES = 120

# Methods that are nearly always those of a container, which must keep the very array, or of a string.
_CONTAINERS = frozenset(
    "append appendleft extend setdefault get pop remove discard join format startswith endswith".split()
)
# They make an array from scalars, whatever name NumPy goes by.
_MAKERS = frozenset(
    "zeros ones empty full arange linspace eye identity rand randn randint normal uniform default_rng load".split()
)
_OF_MEMORY = ("__array_interface__", "__array_struct__", "__array_wrap__")
_INDEXERS = ("r_", "c_", "mgrid", "ogrid")
# No program can write these names, and each is deleted within its statement.
_VALUE, _OWNER = "@value", "@owner"

# By file: its code without marks, for compilers of bytecode.
_unmarked: defaultdict[str, list[CodeType]] = defaultdict(list)


def _hook(name: str) -> ast.expr:
    return ast.Constant(PREFIX + name)


def _call(hook: str, *args: ast.expr, keywords: Any = ()) -> ast.Call:
    return ast.Call(_hook(hook), list(args), list(keywords))


def _name(name: str, context: ast.expr_context | None = None) -> ast.Name:
    return ast.Name(name, context or ast.Load())


def _has_type(hook: str, *values: ast.expr) -> ast.expr:
    """Whether any has the type that this constant is, or one of the types in it."""
    test = ast.Is if isinstance(HOOKS.get(hook), type) else ast.In
    tests: list[ast.expr] = [ast.Compare(_call("type", value), [test()], [_hook(hook)]) for value in values]
    return ast.BoolOp(ast.Or(), tests) if len(tests) > 1 else tests[0]


def _placed(new: Any, old: Any) -> Any:
    """Gives the old node's place to the new one, and to all inside it that have none."""
    return ast.fix_missing_locations(ast.copy_location(new, old))


def _on_its_line(call: ast.Call, callee: ast.expr) -> ast.Call:
    """Python puts the call of a method on the line of its name."""
    if isinstance(callee, ast.Attribute) and callee.end_lineno != call.lineno and callee.end_col_offset:
        call.lineno, call.col_offset = (
            callee.end_lineno or 0,
            max(0, callee.end_col_offset - len(callee.attr)),
        )
    return call


def _is_small(node: ast.AST) -> bool:
    return not any(count > MAX_COPIED_NODES for count, _ in enumerate(ast.walk(node)))


class _Marker(ast.NodeTransformer):
    def __init__(self, tree: ast.AST) -> None:
        self._names = Names(tree)
        self._names.scalars_in(tree)
        self._function: str | None = None  # the name of the one in hand, if other code may call it
        self._is_class_body = self._is_subclass = False

    # Scopes. Annotations and patterns are not code, and in a class's body a temporary could become a member.

    def visit_FunctionDef(self, node: Any) -> Any:
        outer = self._names.scalars, self._function, self._is_class_body
        defaults = node.args.defaults, node.args.kw_defaults
        for values in (*defaults, node.decorator_list):
            values[:] = [value and self.visit(value) for value in values]
        self._names.scalars_in(node)
        is_private = node.name in self._names.only_called and not (node.decorator_list or self._is_subclass)
        self._function, self._is_class_body = (
            None if is_private and node.name[-1] != "_" else node.name,
            False,
        )
        start = int(ast.get_docstring(node, False) is not None)
        parameters = [x.arg for x in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]
        self._visit_body(node, start, [name for name in parameters if name not in ("self", "cls")])
        self._names.scalars, self._function, self._is_class_body = outer
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        outer = self._is_class_body, self._is_subclass
        self._is_class_body, self._is_subclass = True, bool(node.bases)
        self._visit_body(node, 0, [])
        self._is_class_body, self._is_subclass = outer
        return node

    def _visit_body(self, node: Any, start: int, names: list[str]) -> None:
        """The names have just been bound."""
        body = ast.Module(node.body[start:], [])
        # A declaration has no line event, and must come before any use of its names.
        while body.body and isinstance(body.body[0], ast.Global | ast.Nonlocal):
            start, body.body = start + 1, body.body[1:]
        adoptions = self._adoptions(names, body.body[0]) if body.body else []
        node.body[start:] = [*adoptions, *self.generic_visit(body).body]  # type: ignore[attr-defined]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if node.value is None:
            return node
        node.value = self.visit(node.value)
        return [node, *self._adoptions(_bound_by(node.target), node)]

    def visit_match_case(self, node: ast.match_case) -> Any:
        self._visit_body(node, 0, [])
        return node

    # In: a NumPy array that gets a name, or is stored.

    def _adoptions(self, names: list[str], place: Any) -> list[ast.stmt]:
        """On the first line of this statement, so that they add no line to a trace."""
        marks: list[ast.stmt] = []
        while isinstance(place, ast.If | ast.While | ast.UnaryOp | ast.BoolOp):
            place = operands_of(place)[0]
        for name in () if self._is_class_body else names:
            if name not in self._names.scalars and name.isidentifier():
                adoption = ast.Assign([_name(name, ast.Store())], _call("adopt", _name(name)))
                mark = ast.If(_has_type("ndarray", _name(name)), [adoption], [])
                line = min([place.lineno, *(x.lineno for x in getattr(place, "decorator_list", ()))])
                mark.lineno, mark.end_lineno, mark.col_offset, mark.end_col_offset = line, line, 0, 0
                marks.append(ast.fix_missing_locations(mark))
        return marks

    def visit_Assign(self, node: ast.Assign) -> Any:
        tested, (target, *others) = self._names.tested(node.value), node.targets
        is_new = tested is None or any(isinstance(x, ast.Tuple | ast.List) for x in node.targets)
        if others or self._is_class_body or not isinstance(target, ast.Attribute | ast.Subscript):
            names = [name for x in node.targets for name in _bound_by(x)] if is_new else []
            return [self.generic_visit(node), *self._adoptions(names, node)]
        keys = self._array_keys(target.slice) if isinstance(target, ast.Subscript) else []
        is_kept = tested == [] or _updates(target, node.value)
        self.generic_visit(node)
        if (is_kept and keys == []) or not _is_small(target):
            return node
        value = node.value if isinstance(node.value, ast.Name | ast.Constant) else _name(_VALUE)
        # The owner decides what it is given, and the store itself stays in this frame.
        place: Any = ast.Attribute(_name(_OWNER), getattr(target, "attr", ""), ast.Store())
        if isinstance(target, ast.Subscript):
            place = ast.Subscript(
                _name(_OWNER), _call("give", _name(_OWNER), _key(target.slice)), ast.Store()
            )
        crossing = [
            ast.Assign([_name(_OWNER, ast.Store())], target.value),
            ast.Assign([ast.copy_location(place, target)], _call("give", _name(_OWNER), value)),
            ast.Delete([_name(_OWNER, ast.Del())]),
        ]
        test = _has_type("arrays", value, *(keys or ())) if keys is not None else ast.Constant(True)
        marked: list[Any] = [ast.If(test, crossing, [ast.Assign([target], value)])]
        if value is not node.value:
            marked = [ast.Assign([_name(_VALUE, ast.Store())], node.value), *marked]
            marked.append(ast.Delete([_name(_VALUE, ast.Del())]))
        return [_placed(statement, node) for statement in marked]

    def visit_For(self, node: Any) -> Any:
        node.iter, orelse = self.visit(node.iter), self.generic_visit(ast.Module(node.orelse, []))
        node.orelse = orelse.body  # type: ignore[attr-defined]
        self._visit_body(node, 0, _bound_by(node.target))
        return node

    visit_AsyncFor = visit_For

    def visit_ListComp(self, node: Any) -> Any:
        is_new = self._names.tested(node.elt if isinstance(node, ast.ListComp) else node.value) is None
        self.generic_visit(node)
        return _placed(_call("adopt_items", node), node) if is_new else node

    visit_DictComp = visit_ListComp

    # Out: an array that is passed, returned, or used as a key.

    def visit_Call(self, node: ast.Call) -> Any:
        names, callee = self._names, node.func
        method = callee.attr if isinstance(callee, ast.Attribute) else None
        if isinstance(callee, ast.Name) and callee.id == "type" and len(node.args) == 1 and not node.keywords:
            self.generic_visit(node)
            return _placed(_call("as_numpy_type", node), node)
        tested = names.tested(*node.args, *(keyword.value for keyword in node.keywords))
        is_numpys = names.is_numpys(callee) or (method or root_of(callee)) in _MAKERS
        is_container = method in _CONTAINERS and not names.is_made_by_library(
            getattr(callee, "value", callee)
        )
        is_own = names.is_own(callee) and not names.applies_other_code(node)
        is_plain = is_own or (not is_numpys and (tested == [] or is_container))
        self.generic_visit(node)
        if is_plain or (isinstance(callee, ast.Name) and callee.id in ("super", "locals", "globals", "vars")):
            return node
        if names.is_numpys(callee):
            node.func = _placed(_call("numpys", node.func), callee)
            return node
        bound = _placed(ast.Call(_call("bind", node.func, *node.args, keywords=node.keywords), [], []), node)
        bound = _on_its_line(bound, callee)
        tests = [_has_type("carriers", *tested)] if tested and not is_numpys else []
        if isinstance(callee, ast.Name):
            tests.append(ast.UnaryOp(ast.Not(), _call("is_own", callee)))
        elif isinstance(callee, ast.Attribute) and isinstance(callee.value, ast.Name):
            tests.append(ast.UnaryOp(ast.Not(), _has_type(f"with {method}", callee.value)))
        if not tests or not _is_small(node):
            return bound
        return _placed(ast.IfExp(ast.BoolOp(ast.And(), tests) if tests[1:] else tests[0], bound, node), node)

    def _array_keys(self, key: ast.expr) -> list[ast.expr] | None:
        """The names to test, for a key that may have an array in it. None if it is likely to."""
        found: list[ast.expr] = []
        for item in key.elts if isinstance(key, ast.Tuple) else [key]:
            if isinstance(item, ast.Name):
                found += self._names.tested(item) or []
            elif isinstance(item, ast.Compare | ast.Call) and self._names.tested(item) != []:
                return None
        return found

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        is_indexer = name_of(node.value) in _INDEXERS
        keys = None if is_indexer else self._array_keys(node.slice)
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load) or keys == [] or (keys and not _is_small(node)):
            return node
        bound = ast.Call(_call("bind_item", node.value, _key(node.slice)), [], [])
        return _placed(ast.IfExp(_has_type("GPUArray", *keys), bound, node) if keys else bound, node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        # The name of a type tells which kind of array it is.
        is_name = (
            node.attr == "__name__"
            and isinstance(node.value, ast.Call)
            and root_of(node.value.func) == "type"
        )
        self.generic_visit(node.value if is_name else node)
        if node.attr in _OF_MEMORY and isinstance(node.ctx, ast.Load):
            node.value = _placed(_call("exposed", node.value), node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> Any:
        operands = [node.left, *node.comparators]
        if any(name_of(x) == "GPUArray" for x in operands):
            return node
        is_identity = isinstance(node.ops[0], ast.Is | ast.IsNot) and len(operands) == 2
        is_open = is_identity and not any(self._names.tested(x) == [] for x in operands)
        self.generic_visit(node)
        if not is_open or all(isinstance(x, ast.Name) for x in operands):
            return node
        # One side may be what the other was lent as, or adopted from.
        same = _call("is_same", node.left, node.comparators[0])
        return _placed(same if isinstance(node.ops[0], ast.Is) else ast.UnaryOp(ast.Not(), same), node)

    def visit_Return(self, node: ast.Return) -> Any:
        if node.value is None or self._function is None:
            return self.generic_visit(node)
        is_tuple = isinstance(node.value, ast.Tuple)
        items = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
        places = [k for k, item in enumerate(items) if self._names.tested(item) != []]
        self.generic_visit(node)
        if not places:
            return node
        hook = "lend" if self._function == "__array__" else "returned"
        if any(isinstance(item, ast.Starred) for item in items):
            return _placed(ast.Return(_call(hook, node.value)), node)
        is_named = all(isinstance(item, ast.Name | ast.Constant) for item in items)
        value = node.value if is_named else _name(_VALUE)
        if not is_named:
            items = [ast.Subscript(value, ast.Constant(k), ast.Load()) for k in range(len(items))]
        test = _has_type("GPUArray", *([items[k] for k in places] if is_tuple else [value]))
        marked: list[Any] = [ast.Return(ast.IfExp(test, _call(hook, value), value))]
        if not is_named:
            cleanup = ast.Try(marked, [], [], [ast.Delete([_name(_VALUE, ast.Del())])])
            marked = [ast.Assign([_name(_VALUE, ast.Store())], node.value), cleanup]
        return [_placed(statement, node) for statement in marked]


def _updates(target: ast.expr, value: ast.expr) -> bool:
    """Whether the value is made from what is there already, as in `a.x = a.x + 1` or `d[k] = d.get(k) + 1`."""
    while isinstance(target, ast.Subscript):
        target = target.value
    place = type(target), name_of(target), root_of(target)
    found = (x for x in ast.walk(value) if isinstance(x, ast.Name | ast.Attribute))
    return any((type(x), name_of(x), root_of(x)) == place for x in found)


def _bound_by(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for item in target.elts for name in _bound_by(item)]
    return [target.id] if isinstance(target, ast.Name) else []


def _key(key: ast.expr) -> ast.expr:
    """A subscript's key as an expression."""
    if isinstance(key, ast.Slice):
        return _call("slice", *[part or ast.Constant(None) for part in (key.lower, key.upper, key.step)])
    return ast.Tuple(list(map(_key, key.elts)), ast.Load()) if isinstance(key, ast.Tuple) else key


def _with_hooks(code: CodeType) -> CodeType:
    values = [_with_hooks(x) if isinstance(x, CodeType) else constant(x) for x in code.co_consts]
    return code.replace(co_consts=tuple(values))


def marked(tree: Any, plain: CodeType, mode: str = "exec", flags: int = 0) -> CodeType:
    """The tree's code, with marks. `plain` is its code without them. The tree is used up."""
    _unmarked[plain.co_filename].append(plain)
    limit = sys.getrecursionlimit()
    try:
        # The compiler takes deeper trees than a visitor can.
        sys.setrecursionlimit(4 * limit)
        tree = _Marker(tree).visit(tree)
        # Compiling `plain` has given the source's own warnings.
        with muted_warnings():
            return _with_hooks(compile(tree, plain.co_filename, mode, flags, dont_inherit=True))
    except RecursionError:
        return plain
    finally:
        sys.setrecursionlimit(limit)


def unmarked(code: CodeType) -> CodeType:
    """A function's code as Python would have compiled it."""
    found, pending = [code], _unmarked.get(code.co_filename, [])[::-1]
    for other in pending:
        pending += [x for x in other.co_consts if isinstance(x, CodeType)]
        if (other.co_qualname, other.co_firstlineno) == (code.co_qualname, code.co_firstlineno):
            found.append(other)
    # Lambdas may share a line.
    places = set(code.co_positions())
    return max(found[1:] or found, key=lambda other: len(places.intersection(other.co_positions())))
