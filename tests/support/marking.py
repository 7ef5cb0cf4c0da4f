"""Runs source in this process as the script runner would."""

import textwrap

import gpuarray
from gpuarray.interop.loading import compile_marked, marking

START = "import numpy as np\n"


def run_marked(source, **names):
    """The program's globals. `gpuarray.stats` and the like are there without an import."""
    namespace = {"__name__": "__main__", "gpuarray": gpuarray, **names}
    with marking():
        exec(compile_marked(START + textwrap.dedent(source), "<program>", "exec"), namespace)
    return namespace


def run_plain(source, **names):
    namespace = {"__name__": "__main__", **names}
    exec(compile(START + textwrap.dedent(source), "<program>", "exec"), namespace)
    return namespace
