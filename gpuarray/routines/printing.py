"""Arrays as text and as HTML. Only the elements that are shown are downloaded."""

import functools
from typing import Any

import numpy
from numpy import ndarray

from ..core.array import GPUArray, as_html
from ..core.base import is_on_host, view_of
from ..core.transfer import read, to_host
from ..trace.layout import layout_of
from .manipulation.views import view

# Rows and columns at each end of a table.
TABLE_EDGE = 4


def _corners(a: GPUArray, edge: int) -> Any:
    """The elements that a summary shows, with one unseen element between the ends of each long axis."""
    shape: list[int] = []
    strides: list[int] = []
    for extent, stride in zip(a.shape, a.strides, strict=True):
        shape += [2, edge] if extent > 2 * edge else [1, extent]
        strides += [(extent - edge) * stride, stride]
    ends = to_host(view_of(a, layout_of(a.dtype, tuple(shape), tuple(strides))))
    ends = ends.reshape([min(extent, 2 * edge) for extent in a.shape])
    for axis, extent in enumerate(a.shape):
        if extent > 2 * edge:
            ends = numpy.insert(ends, edge, 0, axis)
    return ends


def _print(function: Any, a: GPUArray) -> str:
    options = numpy.get_printoptions()
    if is_on_host(a) or a.size <= options["threshold"] or not options["edgeitems"]:
        return function(read(a))
    corners = _corners(a, options["edgeitems"])
    with numpy.printoptions(threshold=0):
        body, found, rest = function(corners).partition(f"shape={corners.shape}")
    if not found:
        return body
    # The true shape is longer, and may need a line of its own.
    body, suffix = body.rstrip(), f"shape={a.shape}{rest}"
    fits = len(body.rpartition("\n")[2]) + 1 + len(suffix) <= options["linewidth"]
    return body + (" " if fits else "\n" + " " * len("array(")) + suffix


view(ndarray.__repr__)(functools.partial(_print, repr))
view(ndarray.__str__)(functools.partial(_print, str))


def readable_size(nbytes: float) -> str:
    units = ["B", "KiB", "MiB", "GiB", "TiB"]
    while nbytes >= 1000 and len(units) > 1:
        nbytes, units = nbytes / 1024, units[1:]
    return f"{nbytes:.3g} {units[0]}"


def _escape(text: str) -> str:
    import html  # its table of entities would slow `import gpuarray`

    return html.escape(text)


def _shown(extent: int) -> list[int | None]:
    if extent <= 2 * TABLE_EDGE:
        return list(range(extent))
    return [*range(TABLE_EDGE), None, *range(extent - TABLE_EDGE, extent)]


def _table(a: GPUArray) -> str:
    matrix = a if a.ndim == 2 else a[None]
    rows, columns = map(_shown, matrix.shape)
    values = _corners(matrix, TABLE_EDGE)
    # Formatted together, as NumPy would, so that they share a notation.
    text = numpy.array2string(values.ravel(), 1 << 20, separator="\0", threshold=values.size)
    cells = numpy.reshape([_escape(cell.strip()) for cell in text[1:-1].split("\0")], values.shape)

    def heading(index: int | None) -> str:
        return f"<th>{'…' if index is None else index}</th>"

    lines = [(a.ndim == 2) * "<th></th>" + "".join(map(heading, columns))]
    for row, texts in zip(rows, cells, strict=True):
        shown = ("…" if None in (row, column) else cell for column, cell in zip(columns, texts, strict=True))
        lines.append((a.ndim == 2) * heading(row) + "".join(f"<td>{cell}</td>" for cell in shown))
    head, *body = (f"<tr>{line}</tr>" for line in lines)
    style = "margin: 4px 0; text-align: right; font-variant-numeric: tabular-nums; table-layout: auto"
    return f'<table style="{style}"><thead>{head}</thead><tbody>{"".join(body)}</tbody></table>'


@view(as_html)
def _html(a: GPUArray) -> str:
    facts = [f"shape {a.shape}", str(a.dtype), readable_size(a.nbytes), f"{a.device} ({a.device.product})"]
    title = f'<b>GPUArray</b> <span style="opacity: 0.7">{_escape(" · ".join(facts))}</span>'
    # A formatter may give any text.
    is_table = a.ndim in (1, 2) and a.size and a._layout.type and not numpy.get_printoptions()["formatter"]
    return f"<div>{title}{_table(a) if is_table else f'<pre>{_escape(str(a))}</pre>'}</div>"
