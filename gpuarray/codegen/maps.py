"""Elementwise kernels: flat, in tiles, or in bands of rows."""

from collections import defaultdict

from ..trace.symbols import common_divisor
from .body import MAX_UNROLLED_COST, WORKGROUP, Body, Kernel, lanes_of, needed_by, place, size
from .index import Variable, combine, of
from .terms import Loop

# Operands that run along different axes are walked in tiles, if both axes are this long.
MIN_TILED_EXTENT = 8
# Where neighbouring rows share loads, an invocation takes a band of them, if a row has this many bytes.
MAX_BAND_HEIGHT = 4
MIN_BAND_BYTES = 64


def _crossing(body: Body) -> Variable | None:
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


def _tiled(body: Body, down: Variable) -> Kernel:
    *others, across = body.loop.kept
    others.remove(down)
    at_once, variable = body.elements_at_once(2), body.values.variable
    wide, high = (common_divisor(axis.extent, at_once) for axis in (across, down))
    columns, rows, planes = across.extent // wide, down.extent // high, size(others)
    fixed = place(others, of(variable(planes, "plane")))
    xs, ys = lanes_of(variable(columns, "column"), wide), lanes_of(variable(rows, "row"), high)
    body.evaluate([fixed | {across: x, down: y} for y in ys for x in xs])
    statements = body.statements(body.loop.stores, range(wide * high))
    writer = body.writer(columns, rows, planes)
    writer.compute(needed_by(statements))
    writer.execute("true", statements)
    width = 8 if wide * max(body.sizes) >= 8 else 16
    groups = -(-columns // width) * -(-rows * width // WORKGROUP) * planes
    return body.kernel("tile", writer, groups, WIDTH=width)


def _shares_across_rows(body: Body) -> bool:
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


def _band_height(body: Body, lanes: int) -> int:
    kept = body.loop.kept
    if len(kept) < 2 or kept[-1].extent * min(body.sizes) < MIN_BAND_BYTES or not _shares_across_rows(body):
        return 1
    # The last band may reach past the rows, which wastes little only if there are many.
    height = (
        MAX_BAND_HEIGHT
        if kept[-2].extent >= 8 * MAX_BAND_HEIGHT
        else common_divisor(kept[-2].extent, MAX_BAND_HEIGHT)
    )
    while height > 1 and (
        height * lanes * body.cost > MAX_UNROLLED_COST or not body.fills_device(size(kept) / (height * lanes))
    ):
        height //= 2
    return height


def _banded(body: Body, height: int, lanes: int) -> Kernel:
    *others, row, column = body.loop.kept
    band, values = Variable(-(-row.extent // height)), body.values
    count = size([*others, band, column]) // lanes
    places = [
        place([*others, band, column], at) for at in lanes_of(values.variable(count, "item(0u)"), lanes)
    ]
    rows = [combine([(places[0][band], height)], k) for k in range(height)]
    body.evaluate([at | {row: index} for index in rows for at in places])
    statements = [body.statements(body.loop.stores, range(k * lanes, (k + 1) * lanes)) for k in range(height)]
    guards = [values.within(index, row.extent) for index in rows]
    writer = body.writer(count)
    writer.compute([*guards, *(operand for item in statements for operand in needed_by(item))])
    for guard, item in zip(guards, statements, strict=True):
        writer.execute(writer.names[guard], item)
    return body.kernel("map", writer, -(-count // WORKGROUP), ITEMS=1)


def map_kernel(loop: Loop) -> Kernel:
    body, total = Body(loop), size(loop.kept)
    if down := _crossing(body):
        return _tiled(body, down)
    at_once = body.elements_at_once()
    lanes = common_divisor(loop.kept[-1].extent, at_once) if loop.kept else 1
    # Narrow elements would be stored one by one.
    if lanes * min(body.sizes) >= 4 and (height := _band_height(body, lanes)) > 1:
        return _banded(body, height, lanes)
    lanes = common_divisor(total, at_once)
    count, items = total // lanes, min(at_once // lanes, 8)
    variables = [body.values.variable(count, f"item({k}u)") for k in range(items)]
    body.evaluate([place(loop.kept, at) for item in variables for at in lanes_of(item, lanes)])
    statements = [body.statements(loop.stores, range(k * lanes, (k + 1) * lanes)) for k in range(items)]
    # Every load comes before every store, which is what lets a kernel overwrite its input.
    writer = body.writer(count)
    writer.compute([operand for item in statements for operand in needed_by(item)])
    for k, item in enumerate(statements):
        writer.execute(f"has_item({k}u)", item)
    return body.kernel("map", writer, -(-count // (WORKGROUP * items)), ITEMS=items)
