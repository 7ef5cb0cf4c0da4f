"""What the planner hands to the code generator: expressions over loop variables, and where they go."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from ..runtime.stream import Data
from .index import ZERO, Index, Variable


class Kind(Enum):
    PENDING = auto()  # an operand that the planner has not reached yet
    UNDEFINED = auto()  # any value will do
    SAME = auto()  # args[0]
    APPLY = auto()  # detail: (GLSL text, cost)
    SELECT = auto()  # args[1] if args[0] else args[2]
    WORDS = auto()  # detail: the parameter words that hold its bits
    POSITION = auto()  # the index itself
    WITHIN = auto()  # detail: an extent; whether the index is in its range
    BOTH = auto()  # of two such tests
    LOAD = auto()  # detail: a Buffer; args[0], if there, is added to the index
    REDUCE = auto()  # detail: the ufunc's name; args: the value to combine, and the identity


class Term:
    __slots__ = ("kind", "type", "args", "detail", "index")

    def __init__(
        self, kind: Kind, type: str, args: tuple["Term", ...] = (), detail: Any = None, index: Index = ZERO
    ) -> None:
        self.kind, self.type, self.args, self.detail, self.index = kind, type, args, detail, index

    def become(self, other: "Term") -> None:
        self.kind, self.args = Kind.SAME, (other,)


def apply(type: str, text: str, *args: Term, cost: int = 1) -> Term:
    return Term(Kind.APPLY, type, args, (text, cost))


def cast(term: Term, type: str) -> Term:
    return term if term.type == type else apply(type, f"cast_{term.type}_{type}({{0}})", term)


def words(type: str, values: Iterable[int | Data]) -> Term:
    return Term(Kind.WORDS, type, (), tuple(values))


class Buffer:
    """Memory that kernels read or write, before it is given a block."""

    __slots__ = ("nbytes",)

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes


class Store(NamedTuple):
    buffer: Buffer
    at: Index
    value: Term


class Geometry(NamedTuple):
    """How a reduction is shared out. It alone fixes the order of the sum, so fusion changes no bits."""

    team: int  # invocations that share a row
    lanes: int  # neighbouring elements that an invocation takes at once
    splits: int  # teams that share a row, each giving a partial result
    along_memory: bool  # whether a team's members, rather than its rows, are neighbours


@dataclass(eq=False)
class Loop:
    """One kernel. Variables are listed slowest first."""

    kept: list[Variable]
    reduced: list[Variable] = field(default_factory=list)
    geometry: Geometry | None = None
    split: Variable | None = None  # which partial result this is
    stores: list[Store] = field(default_factory=list)
    wide: bool = False  # whether its indices take 64 bits


_Item = TypeVar("_Item")


def postorder(
    roots: Iterable[_Item], children: Callable[[_Item], Iterable[_Item]], skipped: Container[_Item] = ()
) -> list[_Item]:
    """Everything reachable, each after its children. Chains are too long for recursion."""
    order: list[_Item] = []
    seen: set[_Item] = set()
    parents: list[tuple[Any, Any]] = []
    item: Any = None
    rest = iter(roots)
    while True:
        for child in rest:
            if child not in seen and child not in skipped:
                seen.add(child)
                parents.append((item, rest))
                item, rest = child, iter(children(child))
                break
        else:
            if not parents:
                return order
            order.append(item)
            item, rest = parents.pop()
