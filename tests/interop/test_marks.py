"""Marking the user's source must not show."""

import ast
import inspect
import pickle
import sys
import textwrap
import traceback
import warnings
from pathlib import Path

import cloudpickle
import pytest
from support.library import library
from support.marking import run_marked, run_plain
from support.processes import run_process

from gpuarray.interop.loading import marking
from gpuarray.interop.marks import marked, unmarked

pytestmark = pytest.mark.one_backend

PROGRAM = """
import enum

class Colour(enum.Enum):
    RED = len([library.same(1, 2)])

class Base:
    def __init__(self, x):
        self.__x = x[0]

class Child(Base):
    def __init__(self, x, *more, scale=2):
        'The docstring.'
        global calls
        super().__init__(x)
        self.items, k = {}, more[0]
        self.items[k] = x[1:] * scale
        self.items[k, ...] = [y.real for y in x]
        for a, b in zip(x, more):
            self.total = (library
                .total(np.ones(a), more=[np.ones(b)]))
        calls = self.names(x)

    def names(self, x):
        return x[0], sorted(locals())

def fail(x, store):
    return (store
        .keep(np.ones(2)) or store
        .keep(x[0]))

child = Child([3, 4], 5)
out = [list(Colour), vars(child), calls, Child.__init__.__doc__, sorted(set(globals()) - {"gpuarray"})]
"""


def test_names_and_results_are_unchanged():
    got, want = (run(PROGRAM, library=library)["out"] for run in (run_marked, run_plain))
    assert repr(got) == repr(want)


def test_a_debugger_sees_the_same_lines_and_locals():
    def steps(run):
        child, seen = run(PROGRAM, library=library)["Child"], []

        def trace(frame, event, argument):
            if frame.f_code.co_filename == "<program>" and frame.f_code.co_name in ("__init__", "names"):
                seen.append((frame.f_lineno, *sorted(frame.f_locals)))
                return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            child([3, 4], 5)
        finally:
            sys.settrace(before)
        return set(seen), inspect.signature(child)

    assert steps(run_marked) == steps(run_plain)


def test_pdb_steps_over_the_hooks():
    source = """
        import io, pdb
        def work(x):
            y = np.exp(x) + x
            return library.total(y)
        out = io.StringIO()
        debugger = pdb.Pdb(stdin=io.StringIO("s\\n" * 6 + "c\\n"), stdout=out, nosigint=True, readrc=False)
        debugger.runcall(work, np.ones(3))
    """
    got, want = (run(source, library=library)["out"].getvalue() for run in (run_marked, run_plain))
    assert got == want and "total()" in got


def test_tracebacks_are_unchanged():
    def shown(run):
        fail = run(PROGRAM, library=library)["fail"]
        with pytest.raises(AssertionError) as raised:
            fail([1], library.Store())
        return [(x.filename, x.lineno, x.colno, x.name) for x in traceback.extract_tb(raised.tb)[1:]]

    assert shown(run_marked) == shown(run_plain)


def test_a_library_sees_the_users_frame():
    with warnings.catch_warnings(record=True, action="always") as caught:
        names = run_marked("def f(x):\n    return library.complain(x)\nout = f(np.ones(3))", library=library)
    assert names["out"] == ["x"] and (caught[0].filename, caught[0].lineno) == ("<program>", 3)


def test_a_pickled_function_needs_no_gpuarray():
    source = """
        def f(x, d):
            d[x.size] = y = np.ones(3)
            d['k'] = x[x > 0]
            return d.copy(), type(x), y is d[3]
    """
    function = run_marked(source)["f"]
    with marking():
        data = cloudpickle.dumps(function)
    assert b"gpuarray" not in data
    want = run_plain(source)
    assert repr(pickle.loads(data)(want["np"].ones(3), {})) == repr(want["f"](want["np"].ones(3), {}))


def test_a_compiler_of_bytecode_can_have_it_unmarked():
    source = "first, second = lambda x: np.sin(x), lambda x: x[x > 0]\ndef f(x):\n    return np.ones(x)"
    got, want = run_marked(source), run_plain(source)
    for name in ("first", "second", "f"):
        assert unmarked(got[name].__code__) == want[name].__code__ != got[name].__code__


@pytest.mark.parametrize(
    "module", ["typing", "dataclasses", "argparse", "traceback", "asyncio.tasks", "enum"]
)
def test_real_code_compiles_to_the_same_lines(module):
    def lines(code):
        inner = [lines(x) for x in code.co_consts if inspect.iscode(x)]
        return {line for *_, line in code.co_lines()}.union(*inner) - {None}

    path = Path(__import__(module, fromlist=["_"]).__file__)
    plain = compile(path.read_bytes(), str(path), "exec")
    code = marked(ast.parse(path.read_bytes()), plain)
    assert code != plain and lines(code) == lines(plain)


def test_pytest_and_included_packages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (installed := tmp_path / "site-packages").mkdir()
    for name in ("taken", "left"):
        (installed / f"{name}.py").write_text("import numpy\nKIND = type(numpy.ones(3)).__name__")
    monkeypatch.setenv("PYTHONPATH", str(installed), prepend=":")
    test = """
        import numpy as np, taken, left

        def test_kinds():
            assert [type(np.ones(3)).__name__, taken.KIND, left.KIND] == ["GPUArray", "GPUArray", "ndarray"]
    """
    Path("test_it.py").write_text(textwrap.dedent(test))
    for _ in range(2):
        result = run_process(
            "-m", "gpuarray", "--include", "taken", "-m", "pytest", "-q", PYTHONDONTWRITEBYTECODE=""
        )
        assert result.returncode == 0, result.stdout + result.stderr
    cached = list(tmp_path.rglob("*.pyc"))
    assert len(cached) == 3 and not any(b"gpuarray" in path.read_bytes() for path in cached)
    assert "no package 'absent'" in run_process("-m", "gpuarray", "--include", "absent", "test_it.py").stderr
