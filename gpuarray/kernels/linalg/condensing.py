"""Eigenvalues and singular values without their vectors: reflections make a chain, and bisection searches that.

A matrix is kept beside its adjoint, so that every reflection is one from the right and reads along rows. The
chain of a bidiagonal matrix is the tridiagonal one whose eigenvalues are plus and minus its singular values.
"""

from ...trace.dtypes import glsl_type
from ..launcher import Launcher

# After the adjoint and the matrix come the last three lines, vectors and products, and then the chain.
CHAIN_ROWS = 4
SPARE_ROWS = 9 + CHAIN_ROWS
ROWS_PER_GROUP = 4
# Of a matrix whose largest element is near 1.
LAST_BIT = -76


def condense(launcher: Launcher, hermitian: bool) -> None:
    """In place. A dense stack of [adjoint; matrix; its first column; zeros] gets the links of bisect.glsl."""
    work = launcher.operands[0].layout
    (count, height, n), defines = work.shape, {"T": glsl_type(work.dtype)}
    for step in range(2 * n - hermitian):
        # A Hermitian matrix takes the same reflection from both sides.
        top, line = step // 2 + 1, step // 2 if hermitian else step
        first = top if hermitian else (step + 1) // 2
        lines = [2 * n + k % 3 for k in (line, line + (2 if hermitian and step % 2 == 0 else 1))]
        history = [2 * n + start + (step - age) % 3 for start in (3, 6) for age in range(3)]
        parameters = [count, n, first, top, step % 2 * n, *lines, *history, height * n]
        parameters += [(height - CHAIN_ROWS) * n + 2 * line, hermitian]
        groups = count * max(1, -((top - n) // ROWS_PER_GROUP))
        launcher.launch("condense", defines, groups, [], [launcher.output.buffer], parameters)


def bisect(launcher: Launcher) -> None:
    """A dense stack of chains gives the n greatest eigenvalues of each, ascending."""
    (chain,), (count, n) = launcher.operands, launcher.output.layout.shape
    highest = n.bit_length()
    for bit in range(highest, LAST_BIT, -4):
        parameters = [count, n, chain.layout.shape[1], bit, bit == highest]
        launcher.launch(
            "bisect", {}, -(-count * n // 16), [chain.buffer], [launcher.output.buffer], parameters
        )
