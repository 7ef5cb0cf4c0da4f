"""Writes values out as GLSL statements, and numbers the buffers and parameters they use."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ..backends.interface import MAX_PARAMETER_WORDS
from ..runtime.stream import Data
from .terms import Buffer, postorder
from .values import SELECT, Value, operands_of

# Work that only one side of a select needs goes under a branch once it costs this much.
BRANCH_COST = 16
MAX_BRANCH_DEPTH = 24

_Scope = tuple[tuple[Value, int], ...]  # the selects, and their sides, that lead to a value


def _shared(a: _Scope, b: _Scope) -> _Scope:
    length = 0
    for left, right in zip(a, b, strict=False):
        if left != right:
            break
        length += 1
    return a[:length]


class Writer:
    def __init__(self, parameters: Iterable[int]) -> None:
        self.parameters: list[int | Data] = list(parameters)
        self.buffers: dict[Buffer, int] = {}
        self.names: dict[Value, str] = {}
        self.lines: list[str] = []
        self._count = 0

    def _argument(self, arg: Any) -> str:
        if type(arg) is Value:
            return self.names[arg]
        if type(arg) is Buffer:
            return str(self.buffers.setdefault(arg, len(self.buffers)))
        # Sharing equal numbers would make the source depend on them, so it is a last resort.
        if len(self.parameters) > MAX_PARAMETER_WORDS // 2 and arg in self.parameters:
            return f"parameter({self.parameters.index(arg)})"
        self.parameters.append(arg)
        return f"parameter({len(self.parameters) - 1})"

    def text(self, value: Value) -> str:
        return value.text.format(*map(self._argument, value.args))

    def name(self, value: Value) -> str:
        self._count += 1
        self.names[value] = f"v{self._count}"
        return self.names[value]

    def missing(self, roots: Iterable[Value]) -> list[Value]:
        """The values that these need and that are not written yet, in a usable order."""
        return postorder(roots, operands_of, self.names)

    def _define(self, values: Iterable[Value]) -> None:
        for value in values:
            text = self.text(value)
            self.lines.append(f"{value.type} {self.name(value)} = {text};")

    def compute(self, roots: Sequence[Value]) -> None:
        order = self.missing(roots)
        if not any(value.text is SELECT for value in order):
            self._define(order)
            return
        scopes: dict[Value, _Scope] = dict.fromkeys(roots, ())
        costs: defaultdict[Value, int] = defaultdict(int)
        for value in reversed(order):
            scope = scopes[value]
            for select, _ in scope:
                costs[select] += value.cost
            opens = value.text is SELECT and len(scope) < MAX_BRANCH_DEPTH
            for side, operand in enumerate(value.operands):
                inner = (*scope, (value, side)) if opens and side else scope
                scopes[operand] = _shared(scopes[operand], inner) if operand in scopes else inner

        members = defaultdict(list)
        for value in order:
            branches = [branch for branch in scopes[value] if costs[branch[0]] >= BRANCH_COST]
            members[branches[-1] if branches else None].append(value)

        def write(values: list[Value]) -> None:
            for value in values:
                if costs[value] < BRANCH_COST:
                    self._define([value])
                    continue
                name = self.name(value)
                self.lines.append(f"{value.type} {name};")
                for side, opening in ((1, f"if ({self.names[value.args[0]]}) {{"), (2, "else {")):
                    self.lines.append(opening)
                    write(members[value, side])
                    self.lines.append(f"{name} = {self.names[value.args[side]]}; }}")
                    # They go out of scope, so a later pass must compute them again.
                    for member in members[value, side]:
                        del self.names[member]

        write(members[None])

    def execute(self, guard: str, statements: Sequence[Value]) -> None:
        """Write statements whose operands are computed."""
        if statements:
            self.lines += [f"if ({guard}) {{", *map(self.text, statements), "}"]
