"""A loop to a kernel: shares the elements out among invocations, and fills in a template."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..runtime.linker import read
from ..runtime.stream import Data
from ..trace.dtypes import type_bytes
from .index import Index, Substitution, Variable, combine, of, unflatten
from .terms import Buffer, Geometry, Kind, Loop, Store, Term, postorder
from .values import Value, Values, operands_of, two_words
from .writer import Writer

WORKGROUP = 256
# An invocation takes several elements, to have this many bytes of each array in flight at once...
BYTES_IN_FLIGHT = 16
# ...while its code stays within this cost, and there are this many invocations. A smaller kernel would gain a
# microsecond, and take up to three times as long to plan and compile. Narrow elements need a sixteenth as many.
MAX_UNROLLED_COST = 700
MIN_INVOCATIONS = 1 << 19
# Operands that run along different axes are walked in tiles, if both axes are this long.
MIN_TILED_EXTENT = 8
# Where passes over a row follow one another, an invocation keeps its elements if their code is within this cost.
MAX_KEPT_COST = 1600
MAX_KEPT_STEPS = 8
# Where neighbouring rows share loads, an invocation takes a band of them, if a row has this many bytes.
MAX_BAND_HEIGHT = 4
MIN_BAND_BYTES = 64
# A reduction's loop takes several items at once within this cost. More would hold too many registers.
MAX_LOOP_COST = 300
# A float sum of more steps than this carries its rounding error along.
MAX_PLAIN_STEPS = 16


class Kernel(NamedTuple):
    source: str
    groups: int
    buffers: list[Buffer]
    written: set[Buffer]
    parameters: Sequence[int | Data]
    work: float  # about the bytes that it moves plus its instructions
    # Those whose elements it stores only after its last load from the same places. They may take an input's memory.
    stored_last: Collection[Buffer] = ()


def _size(variables: Sequence[Variable]) -> int:
    return math.prod(variable.extent for variable in variables)


def _place(variables: Sequence[Variable], position: Index) -> dict[Variable, Index]:
    return dict(zip(variables, unflatten(position, [v.extent for v in variables]), strict=True))


def _lanes(item: Variable, count: int) -> list[Index]:
    return [combine([(of(item), count)], lane) for lane in range(count)]


class _Body:
    """The loop's terms, evaluated at each element that one invocation takes at a time."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.values = Values(loop.wide)
        self.terms = postorder([store.value for store in loop.stores], lambda term: term.args)
        self.results: dict[Term, list[Value]] = {}
        self.places: list[Substitution] = []
        self.reductions: dict[Value, str] = {}
        self.loads = [term for term in self.terms if term.kind is Kind.LOAD and term.index.terms]
        # Of what is loaded and stored at each element, which leaves out a reduction's totals.
        each = [
            s.value for s in loop.stores if not loop.reduced or s.at.variables().intersection(loop.reduced)
        ]
        self.sizes = [type_bytes(term.type) for term in self.loads + each] or [4]
        # Narrow elements come at least a word at a time.
        self.in_flight = max(BYTES_IN_FLIGHT // max(self.sizes), 4 // min(self.sizes))
        self.cost = sum(t.detail[1] if t.kind is Kind.APPLY else t.kind is not Kind.SAME for t in self.terms)

    def writer(self, *extents: int) -> Writer:
        return Writer([word for extent in extents for word in two_words(extent)[: 1 + self.loop.wide]])

    def elements_at_once(self, axes: int = 1) -> int:
        """Along each of this many axes."""
        count = self.in_flight
        invocations = MIN_INVOCATIONS / (16 if min(self.sizes) < 4 else 1)
        most = min(MAX_UNROLLED_COST / self.cost, _size(self.loop.kept + self.loop.reduced) / invocations, 16)
        while count > 1 and count**axes > most:
            count //= 2
        return count

    def evaluate(self, positions: Sequence[dict[Variable, Index]], rows: int = 1) -> None:
        """Evaluate every term at each position. They take turns among this many rows of a reduction."""
        self.places = list(map(Substitution, positions))
        for term in self.terms:
            args = [self.results[arg] for arg in term.args]
            if term.kind is Kind.REDUCE:
                totals = [Value(term.type, "", (args[1][0], *args[0][row::rows]), 0) for row in range(rows)]
                self.reductions |= dict.fromkeys(totals, term.detail)
                self.results[term] = totals * (len(positions) // rows)
            else:
                self.results[term] = [
                    self.values.evaluate(term, [arg[k] for arg in args], place)
                    for k, place in enumerate(self.places)
                ]
        self.values.merge_loads(value for store in self.loop.stores for value in self.results[store.value])

    def statements(self, stores: Sequence[Store], elements: range) -> list[Value]:
        written: defaultdict[tuple[Buffer, str], dict[Index, Value]] = defaultdict(dict)
        for buffer, index, term in stores:
            for k in elements:
                written[buffer, term.type][self.places[k](index)] = self.results[term][k]
        return [
            line for (buffer, _), values in written.items() for line in self.values.stores(buffer, values)
        ]


def _finish(template: str, body: _Body, writer: Writer, groups: int, **defines: int) -> Kernel:
    loop = body.loop
    source = "".join(f"#define {name} {int(value)}u\n" for name, value in defines.items())
    source += read(f"templates/{'wide' if loop.wide else 'narrow'}.glsl")
    source += read(f"templates/{template}.glsl").replace("BODY", "\n".join(writer.lines))
    work = _size(loop.kept + loop.reduced) * (body.cost + sum(body.sizes))
    written = {store.buffer for store in loop.stores}
    return Kernel(source, groups, list(writer.buffers), written, writer.parameters, work, written)


def _operands(statements: Sequence[Value]) -> list[Value]:
    return [operand for statement in statements for operand in statement.operands]


def _crossing(body: _Body) -> Variable | None:
    """The variable along which a large operand runs in memory, if that is not the loop's innermost."""
    kept = body.loop.kept
    if len(kept) < 2 or kept[-1].extent < MIN_TILED_EXTENT:
        return None
    for index in [load.index for load in body.loads] + [store.at for store in body.loop.stores]:
        steps = {atom: abs(factor) for atom, factor in index.terms}
        if steps.get(kept[-1], 0) >= MIN_TILED_EXTENT:
            for variable in kept[:-1]:
                if steps.get(variable) == 1 and variable.extent >= MIN_TILED_EXTENT:
                    return variable
    return None


def _tiled(body: _Body, down: Variable) -> Kernel:
    *others, across = body.loop.kept
    others.remove(down)
    at_once, variable = body.elements_at_once(2), body.values.variable
    wide, high = (math.gcd(at_once, axis.extent) for axis in (across, down))
    columns, rows, planes = across.extent // wide, down.extent // high, _size(others)
    fixed = _place(others, of(variable(planes, "plane")))
    xs, ys = _lanes(variable(columns, "column"), wide), _lanes(variable(rows, "row"), high)
    body.evaluate([fixed | {across: x, down: y} for y in ys for x in xs])
    statements = body.statements(body.loop.stores, range(wide * high))
    writer = body.writer(columns, rows, planes)
    writer.compute(_operands(statements))
    writer.execute("true", statements)
    width = 8 if wide * max(body.sizes) >= 8 else 16
    groups = -(-columns // width) * -(-rows * width // WORKGROUP) * planes
    return _finish("tile", body, writer, groups, WIDTH=width)


def _shares_across_rows(body: _Body) -> bool:
    """Whether neighbouring rows load some of the same elements, as in a stencil or an outer product."""
    *_, row, column = body.loop.kept
    constants = defaultdict(set)
    for load in body.loads:
        variables = load.index.variables()
        if column in variables and row not in variables:
            return True
        constants[load.detail, load.index.terms].add(load.index.constant)
    return any(
        not found.isdisjoint(constant + dict(terms)[row] for constant in found)
        for (_, terms), found in constants.items()
        if row in dict(terms)
    )


def _band_height(body: _Body, lanes: int) -> int:
    kept = body.loop.kept
    if len(kept) < 2 or kept[-1].extent * min(body.sizes) < MIN_BAND_BYTES or not _shares_across_rows(body):
        return 1
    # The last band may reach past the rows, which wastes little only if there are many.
    height = (
        MAX_BAND_HEIGHT
        if kept[-2].extent >= 8 * MAX_BAND_HEIGHT
        else math.gcd(kept[-2].extent, MAX_BAND_HEIGHT)
    )
    while height > 1 and height * lanes > min(MAX_UNROLLED_COST / body.cost, _size(kept) / MIN_INVOCATIONS):
        height //= 2
    return height


def _banded(body: _Body, height: int, lanes: int) -> Kernel:
    *others, row, column = body.loop.kept
    band, values = Variable(-(-row.extent // height)), body.values
    count = _size([*others, band, column]) // lanes
    places = [_place([*others, band, column], at) for at in _lanes(values.variable(count, "item(0u)"), lanes)]
    rows = [combine([(places[0][band], height)], k) for k in range(height)]
    body.evaluate([at | {row: index} for index in rows for at in places])
    statements = [body.statements(body.loop.stores, range(k * lanes, (k + 1) * lanes)) for k in range(height)]
    guards = [values.within(index, row.extent) for index in rows]
    writer = body.writer(count)
    writer.compute([*guards, *(operand for item in statements for operand in _operands(item))])
    for guard, item in zip(guards, statements, strict=True):
        writer.execute(writer.names[guard], item)
    return _finish("map", body, writer, -(-count // WORKGROUP), ITEMS=1)


def _map(loop: Loop) -> Kernel:
    body, total = _Body(loop), _size(loop.kept)
    if down := _crossing(body):
        return _tiled(body, down)
    at_once = body.elements_at_once()
    lanes = math.gcd(at_once, loop.kept[-1].extent) if loop.kept else 1
    # Narrow elements would be stored one by one.
    if lanes * min(body.sizes) >= 4 and (height := _band_height(body, lanes)) > 1:
        return _banded(body, height, lanes)
    lanes = math.gcd(at_once, total)
    count, items = total // lanes, min(at_once // lanes, 8)
    variables = [body.values.variable(count, f"item({k}u)") for k in range(items)]
    body.evaluate([_place(loop.kept, at) for item in variables for at in _lanes(item, lanes)])
    statements = [body.statements(loop.stores, range(k * lanes, (k + 1) * lanes)) for k in range(items)]
    # Every load comes before every store, which is what lets a kernel overwrite its input.
    writer = body.writer(count)
    writer.compute([operand for item in statements for operand in _operands(item)])
    for k, item in enumerate(statements):
        writer.execute(f"has_item({k}u)", item)
    return _finish("map", body, writer, -(-count // (WORKGROUP * items)), ITEMS=items)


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


class _Reduction:
    """Passes over each row: one for each level of reductions that depend on earlier ones."""

    def __init__(self, loop: Loop, geometry: Geometry) -> None:
        self.body = body = _Body(loop)
        if geometry.along_memory and not any(t.kind is Kind.REDUCE and t.type[0] in "fc" for t in body.terms):
            # Any order gives the same bits, so bytes can come as many at a time as they do elsewhere.
            lanes = math.gcd(_size(loop.reduced), body.elements_at_once())
            if geometry.lanes < lanes <= _size(loop.reduced) // geometry.team:
                geometry = geometry._replace(lanes=lanes)
        self.geometry = geometry
        team, lanes, splits, _ = geometry
        # Where rows are neighbours in memory, an invocation takes several side by side.
        width = 1
        if loop.kept and not geometry.along_memory and _size(loop.kept) * splits * team >= MIN_INVOCATIONS:
            width = math.gcd(loop.kept[-1].extent, body.in_flight, 4)
            width = width if 2 * width * body.cost <= MAX_LOOP_COST else 1
        self.rows, count = _size(loop.kept) * splits // width, _size(loop.reduced) // lanes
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
        rows = [_place(outer, at) for at in _lanes(body.values.variable(self.rows, "row"), width)]
        items = [body.values.variable(count, f"item({k}u)", varies=True) for k in range(self.items)]
        places = [_place(loop.reduced, at) for item in items for at in _lanes(item, lanes)]
        body.evaluate([row | place for place in places for row in rows], width)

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
        roots = _operands(totals) + [operand for item in statements for operand in _operands(item)]
        if not roots:
            return
        needed = roots + _operands([value for value in writer.missing(roots) if value.varies])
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
        self.writer.compute(_operands(self.row_statements))
        self.writer.execute("leads_row", self.row_statements)
        team = self.geometry.team
        groups = -(-self.rows // (WORKGROUP // team))
        along = self.geometry.along_memory
        return _finish(
            "reduce",
            self.body,
            self.writer,
            groups,
            TEAM=team,
            ITEMS=self.items,
            ALONG_MEMORY=along,
            ONE_TRIP=self.one_trip,
        )._replace(stored_last=self.stored_last)


def generate(loop: Loop) -> Kernel:
    return _map(loop) if loop.geometry is None else _Reduction(loop, loop.geometry).kernel()
