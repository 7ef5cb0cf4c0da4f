"""Whether views of one storage touch the same bytes. Answers err only towards "they may"."""

import functools

from .layout import Layout


def disjoint(a: Layout, a_offset: int, b: Layout, b_offset: int) -> bool:
    gap = b_offset + b.low - a_offset - a.low
    if gap >= a.high - a.low or -gap >= b.high - b.low:
        return True
    # Columns of one matrix interleave, but lie apart once the row stride is taken out.
    return any(a_span <= gap % period <= period - b_span for period, a_span, b_span in _periods(a, b))


@functools.lru_cache(4096)
def _periods(a: Layout, b: Layout) -> list[tuple[int, int, int]]:
    def span(layout: Layout, period: int) -> int:
        axes = zip(layout.shape, layout.strides, strict=True)
        return layout.dtype.itemsize + sum((n - 1) * abs(stride) for n, stride in axes if stride % period)

    return [(period, span(a, period), span(b, period)) for period in {*map(abs, a.strides + b.strides)} - {0}]


@functools.lru_cache(4096)
def overlaps_itself(layout: Layout) -> bool:
    span = layout.dtype.itemsize
    for axis in reversed(layout.order):
        if layout.shape[axis] > 1:
            if abs(layout.strides[axis]) < span:
                return True
            span += (layout.shape[axis] - 1) * abs(layout.strides[axis])
    return False
