"""Kernels with reductions: teams of invocations walk the rows."""

import math
from collections.abc import Sequence

from ..trace.symbols import common_divisor
from .body import WORKGROUP, Body, Kernel, lanes_of, needed_by, place, size
from .index import Variable
from .terms import Geometry, Kind, Loop, Store, Term, postorder
from .values import Value, operands_of

# Where passes over a row follow one another, an invocation keeps its elements if their code is within this cost.
MAX_KEPT_COST = 1600
MAX_KEPT_STEPS = 8
# A reduction's loop takes several items at once within this cost. More would hold too many registers.
MAX_LOOP_COST = 300
# A float sum of more steps than this carries its rounding error along.
MAX_PLAIN_STEPS = 16


def _takes_passes(terms: Sequence[Term], per_element: Sequence[Store]) -> bool:
    """Whether anything at each element needs a total of the row."""
    late: set[Term] = set()
    for term in terms:
        if not late.isdisjoint(term.args) or term.kind is Kind.REDUCE:
            late.add(term)
    at_each = [term.args[0] for term in terms if term.kind is Kind.REDUCE] + [
        store.value for store in per_element
    ]
    return not late.isdisjoint(at_each)


def _lanes(body: Body, geometry: Geometry) -> int:
    """Without floats, any order gives the same bits, so bytes can come as many at a time as they do elsewhere."""
    has_floats = any(term.kind is Kind.REDUCE and term.type[0] in "fc" for term in body.terms)
    length = size(body.loop.reduced)
    lanes = common_divisor(length, body.elements_at_once())
    is_free = geometry.along_memory and not has_floats and lanes <= length // geometry.team
    return max(geometry.lanes, lanes) if is_free else geometry.lanes


def _rows_at_once(body: Body, geometry: Geometry) -> int:
    """Where rows are neighbours in memory, an invocation takes several side by side."""
    kept = body.loop.kept
    if (
        not kept
        or geometry.along_memory
        or not body.fills_device(size(kept) * geometry.splits * geometry.team)
    ):
        return 1
    width = common_divisor(kept[-1].extent, math.gcd(body.in_flight, 4))
    return width if 2 * width * body.cost <= MAX_LOOP_COST else 1


class _Reduction:
    """Passes over each row: one for each level of reductions that depend on earlier ones."""

    def __init__(self, loop: Loop, geometry: Geometry) -> None:
        self.body = body = Body(loop)
        self.geometry = geometry = geometry._replace(lanes=_lanes(body, geometry))
        team, lanes, splits, _ = geometry
        width = _rows_at_once(body, geometry)
        self.rows, count = size(loop.kept) * splits // width, size(loop.reduced) // lanes
        self.steps = -(-count // (team * splits))
        each = lanes * width
        self.items = max(
            1, min(2 * body.in_flight // lanes, MAX_LOOP_COST // (each * body.cost), 4, self.steps)
        )
        reduced = set(loop.reduced)
        per_element = [store for store in loop.stores if store.at.variables() & reduced]
        per_row = [store for store in loop.stores if not store.at.variables() & reduced]
        is_short = (
            splits == 1 and self.steps <= MAX_KEPT_STEPS and self.steps * each * body.cost <= MAX_KEPT_COST
        )
        takes_passes = _takes_passes(body.terms, per_element)
        self.one_trip = is_short and takes_passes
        self.stored_last = () if takes_passes else {store.buffer for store in per_element}
        if self.one_trip:
            self.items = self.steps
        outer = [loop.split or Variable(1), *loop.kept]
        rows = [place(outer, at) for at in lanes_of(body.values.variable(self.rows, "row"), width)]
        items = [body.values.variable(count, f"item({k}u)", varies=True) for k in range(self.items)]
        places = [place(loop.reduced, at) for item in items for at in lanes_of(item, lanes)]
        body.evaluate([row | at for at in places for row in rows], width)

        self.row_statements = body.statements(per_row, range(width))
        self.statements = [
            body.statements(per_element, range(k * each, (k + 1) * each)) for k in range(self.items)
        ]
        self.split = body.values.index(rows[0][outer[0]])
        self.levels: dict[Value, int] = {}
        roots = [*self.row_statements, *(statement for item in self.statements for statement in item)]
        for value in postorder(roots, operands_of):
            operands, is_total = value.operands, value in body.reductions
            self.levels[value] = max((self.levels[operand] for operand in operands), default=0) + is_total
            value.varies = not is_total and (value.varies or any(operand.varies for operand in operands))
        self.writer = body.writer(self.rows, count, team * splits)

    def _pass(self, level: int) -> None:
        writer, lines, lanes = self.writer, self.writer.lines, self.geometry.lanes
        totals = [total for total in self.body.reductions if self.levels.get(total) == level + 1]
        statements = [[line for line in item if self.levels[line] == level] for item in self.statements]
        roots = needed_by(totals) + [operand for item in statements for operand in needed_by(item)]
        if not roots:
            return
        needed = roots + needed_by([value for value in writer.missing(roots) if value.varies])
        writer.compute([self.split] + [value for value in needed if not value.varies])
        careful = {total for total in totals if self._is_long_float_sum(total)}
        for total in totals:
            name, start = writer.name(total), writer.names[total.args[0]]
            lines.append(f"{total.type} {name} = {start}{f', {name}_lost = {start}' * (total in careful)};")

        outside = writer.names if self.one_trip else dict(writer.names)
        if not self.one_trip:
            lines.append(f"FOR_ITEMS({writer.names[self.split]}) {{")
        writer.compute(roots)
        for k, item in enumerate(statements):
            writer.execute(f"has_item({k}u)", item)
            for total in totals:
                name, function = writer.names[total], f"{self.body.reductions[total]}_{total.type}"
                parts = [writer.names[part] for part in total.args[1 + k * lanes : 1 + (k + 1) * lanes]]
                while len(parts) > 1:
                    parts = [f"{function}({a}, {b})" for a, b in zip(parts[::2], parts[1::2], strict=True)]
                step = f"{name} = {function}({name}, {parts[0]})"
                if total in careful:
                    step = f"accumulate_{total.type}({name}, {name}_lost, {parts[0]})"
                lines.append(f"if (has_item({k}u)) {step};")
        if not self.one_trip:
            lines.append("}")
        writer.names = outside
        for total in totals:
            function = f"{self.body.reductions[total]}_{total.type}"
            lines.append(f"COMBINE_TEAM({outside[total]}, {function}, exchange_{total.type})")

    def _is_long_float_sum(self, total: Value) -> bool:
        return self.body.reductions[total] == "add" and total.type[0] in "fc" and self.steps > MAX_PLAIN_STEPS

    def kernel(self) -> Kernel:
        for level in range(max(self.levels.values()) + 1):
            self._pass(level)
        self.writer.compute(needed_by(self.row_statements))
        self.writer.execute("leads_row", self.row_statements)
        team = self.geometry.team
        groups = -(-self.rows // (WORKGROUP // team))
        along = self.geometry.along_memory
        return self.body.kernel(
            "reduce",
            self.writer,
            groups,
            TEAM=team,
            ITEMS=self.items,
            ALONG_MEMORY=along,
            ONE_TRIP=self.one_trip,
        )._replace(stored_last=self.stored_last)


def reduction_kernel(loop: Loop, geometry: Geometry) -> Kernel:
    return _Reduction(loop, geometry).kernel()
