"""What a module's source says about its names, which spares most of its code a mark.

It need not be right. Where a mark is wrongly left out, NumPy's protocols serve, as with the import swapped.
"""

import ast
import builtins
import sys
from collections import defaultdict

from ..core.callers import BUFFER_MODULES

# In the standard library, these call their first argument, or their `target`, with the others.
APPLIERS = frozenset("map starmap partial submit apply apply_async to_thread Thread Process".split())

_SCALAR_BUILTINS = frozenset("len int float str bool range ord chr repr hash id isinstance divmod".split())
_TEXT_METHODS = frozenset("strip lstrip rstrip lower upper splitlines join format encode decode".split())
_SCALAR_MODULES = ("math", "time", "random", "os")
_SCALAR_TYPES = ("int", "float", "str", "bool")
_NO_ARRAYS = (ast.Constant, ast.JoinedStr, ast.Lambda, ast.Set, ast.SetComp, ast.GeneratorExp)
_OF_OPERANDS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Slice, ast.Tuple, ast.List)


def root_of(node: ast.expr) -> str | None:
    """For `a` or `a.b.c`, "a"."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def name_of(node: ast.expr) -> str | None:
    """For `c` or `a.b.c`, "c"."""
    return getattr(node, "attr", getattr(node, "id", None))


def operands_of(node: ast.AST) -> list[ast.expr]:
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _bindings(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """For each name that is bound anywhere inside, the values that it gets, or else the nodes that bind it."""
    found: defaultdict[str, list[ast.AST]] = defaultdict(list)
    values: dict[ast.AST, ast.AST] = {}
    # A statement comes before its targets.
    for node in ast.walk(scope):
        match node:
            case ast.Assign(targets, value):
                values |= dict.fromkeys(targets, value)
            case ast.For(ast.Tuple([target, *_]), ast.Call(ast.Name("enumerate"))):
                values[target] = ast.Constant(0)
            case ast.AugAssign(target, _, value):
                values[target] = value
            case ast.For(target, ast.Call() as value) | ast.comprehension(target, ast.Call() as value):
                values[target] = value
            case ast.Tuple(targets) if isinstance(given := values.get(node), ast.Tuple):
                values |= zip(targets, given.elts, strict=False)
            case ast.Name(name, ast.Store()):
                found[name].append(values.get(node, node))
            case ast.arg(name, annotation):
                is_scalar = isinstance(annotation, ast.Name) and annotation.id in _SCALAR_TYPES
                found[name].append(ast.Constant(0) if is_scalar else node)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                found[name].append(node)
    return found


def _used_as_scalars(scope: ast.AST) -> set[str]:
    """The names that are used as no large array could be: for a count, in a condition, or as text."""
    found: list[ast.expr] = []
    for node in ast.walk(scope):
        match node:
            case ast.Call(ast.Name("range"), operands):
                found += operands
            case ast.Call(ast.Attribute(text, name)) if name in _TEXT_METHODS:
                found.append(text)
            case ast.If(test) | ast.While(test) | ast.IfExp(test) if isinstance(test, ast.Compare):
                found += (
                    operands_of(test) if isinstance(test.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE) else ()
                )
    return {x.id for x in found if isinstance(x, ast.Name)}


def _is_plain(definition: ast.AST) -> bool:
    """Whether calling it runs the module's own code."""
    if isinstance(definition, ast.ClassDef):
        decorators = {name_of(getattr(x, "func", x)) for x in definition.decorator_list}
        return not definition.bases and decorators <= {"dataclass"}
    return isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef) and not definition.decorator_list


class Names:
    def __init__(self, tree: ast.AST) -> None:
        self.modules: dict[str, str] = {}  # the package that each imported name came from; "*" for a star
        self.methods: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    module = (
                        alias.name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
                    )
                    self.modules[alias.asname or alias.name.partition(".")[0]] = module.partition(".")[0]
            elif isinstance(node, ast.ClassDef):
                self.methods.update(x.name for x in node.body if isinstance(x, ast.FunctionDef))
        self._tree, self._bound = tree, _bindings(tree)
        callees = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        uses = [x for x in ast.walk(tree) if isinstance(x, ast.Name | ast.Attribute)]
        passed = {name_of(x) for x in uses if x not in callees}
        # Other code has no way to call these.
        self.only_called = {name_of(x) for x in uses if x in callees} - passed
        self.scalars: set[str] = set()

    def scalars_in(self, scope: ast.AST) -> set[str]:
        """Makes these the current ones: the names that only ever get what is no array, and the outer scope's."""
        bound = _bindings(scope)
        self.scalars = self.scalars | bound.keys()
        for name in _used_as_scalars(scope) if scope is not self._tree else ():
            # Unless the name is used again for something else.
            if len(bound.get(name, ())) == 1:
                del bound[name]
        while wrong := {
            x for x in self.scalars & bound.keys() if any(self.tested(v) != [] for v in bound[x])
        }:
            self.scalars -= wrong
        return self.scalars

    def is_builtin(self, name: str | None) -> bool:
        is_shadowed = name in self._bound or name in self.modules or "*" in self.modules
        return name in vars(builtins) and not is_shadowed

    def is_numpys(self, callee: ast.expr) -> bool:
        root = root_of(callee)
        is_starred = isinstance(callee, ast.Name) and root not in self._bound and root not in self.modules
        return self.modules.get("*" if is_starred else root or "") in ("numpy", "pylab")

    def is_own(self, callee: ast.expr) -> bool:
        """Whether it is sure to take a GPUArray as it is, and needs to be told of none."""
        match callee:
            case ast.Name(name) if self.is_builtin(name):
                return name not in ("bytes", "bytearray", "memoryview")
            case ast.Name(name) if name in self._bound and name not in self.modules:
                return all(map(_is_plain, self._bound[name]))
            case ast.Attribute(ast.Name("self" | "cls"), name):
                return name in self.methods
        module = self.modules.get(root_of(callee) or "")
        return module == "gpuarray" or (module in sys.stdlib_module_names and module not in BUFFER_MODULES)

    def applies_other_code(self, call: ast.Call) -> bool:
        applied = [*(x.value for x in call.keywords if x.arg == "target"), *call.args][:1]
        return name_of(call.func) in APPLIERS and not all(
            isinstance(x, ast.Lambda) or self.is_own(x) or self.is_numpys(x) for x in applied
        )

    def is_made_by_library(self, node: ast.expr) -> bool:
        """Whether it is a name that somewhere gets the result of an installed package's function."""
        made = [x.func for x in self._bound.get(name_of(node) or "", ()) if isinstance(x, ast.Call)]
        return any(root_of(x) in self.modules and not self.is_own(x) for x in made)

    def tested(self, *nodes: ast.AST) -> list[ast.Name] | None:
        """Names such that these values hold no array unless one of the names does. None if there are no such."""
        found: list[ast.Name] = []
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                found += [node] * (node.id not in self.scalars)
            elif isinstance(node, _OF_OPERANDS) and (inner := self.tested(*operands_of(node))) is not None:
                found += inner
            elif not (isinstance(node, _NO_ARRAYS) or self._gives_scalar(node)):
                return None
        return list({name.id: name for name in found}.values())

    def _gives_scalar(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return isinstance(node, ast.Attribute) and node.attr in ("shape", "size", "ndim", "dtype")
        root = root_of(node.func)
        is_conversion = isinstance(node.func, ast.Name) and root in _SCALAR_BUILTINS and self.is_builtin(root)
        return (
            is_conversion
            or name_of(node.func) in _TEXT_METHODS
            or self.modules.get(root or "") in _SCALAR_MODULES
        )
