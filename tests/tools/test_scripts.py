"""`python -m gpuarray`, against `python` on the same program."""

import os
import signal
import textwrap
import zipfile

import pytest
from support.processes import output_of, run_process

import gpuarray
from gpuarray.__main__ import main

pytestmark = pytest.mark.one_backend


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, source):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
        return name

    return write


def run(*arguments, **environment):
    return run_process("-m", "gpuarray", *arguments, **environment)


def same_as_python(*arguments):
    got, want = run(*arguments), run_process(*arguments)
    assert (got.stdout, got.stderr, got.returncode) == (want.stdout, want.stderr, want.returncode)
    return got


def test_own_modules_get_gpuarray_and_libraries_keep_numpy(write, tmp_path, monkeypatch):
    kind = "import numpy\nKIND = type(numpy.zeros(3)).__name__"
    write("program/own.py", kind)
    write("site-packages/library.py", kind)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"), prepend=os.pathsep)
    source = """
        import importlib, threading
        import library, own
        import numpy as np
        import numpy.linalg as la
        from numpy import *
        from numpy.fft import fftfreq
        from numpy.lib.stride_tricks import sliding_window_view
        from numpy.random import default_rng

        def late():
            import numpy
            made.append(numpy.ones(2))

        made = [np.ones(2), la.inv(eye(2)), fftfreq(4), default_rng(0).random(2), sliding_window_view(ones(3), 2)]
        made += [__import__("numpy").ones(2), importlib.import_module("numpy").ones(2)]
        thread = threading.Thread(target=late)
        thread.start(), thread.join()
        print(own.KIND, library.KIND, len(made), {type(array).__name__ for array in made})

        import gpuarray
        print((np.arange(100_000) * 2).sum(), gpuarray.stats().launches > 0)
    """
    result = run(write("program/main.py", source))
    assert result.stdout == "GPUArray ndarray 8 {'GPUArray'}\n9999900000 True\n", result.stderr


SHOW = """
    import atexit, sys
    atexit.register(lambda: print("at exit", __name__))
    print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name)
    sys.exit(3)
"""


@pytest.mark.parametrize("form", ["./a folder/show.py", "-m", "a folder", "program.pyz"])
def test_arguments_paths_and_status_are_the_programs(write, form):
    for name in ("a folder/show.py", "a folder/__main__.py", "package/__main__.py"):
        write(name, SHOW)
    with zipfile.ZipFile("program.pyz", "w") as archive:
        archive.write("package/__main__.py", "__main__.py")
    target = ["-m", "package"] if form == "-m" else [form]
    assert same_as_python(*target, "--profile", "-m", "-h", "two words").returncode == 3


FAILING = """
    import numpy as np

    def pick(x):
        return x.reshape(7, -1, -1)

    try:
        pick(np.ones(100_000))
    except ValueError as error:
        error.args = ("the wording may differ",)
        raise KeyError("none") from error
"""


@pytest.mark.parametrize(
    ("source", "status"),
    [(FAILING, 1), ("x = (1,\n", 1), ("raise KeyboardInterrupt", -signal.SIGINT)],
    ids=["chained", "syntax", "interrupt"],
)
def test_tracebacks_are_the_programs(write, source, status):
    assert same_as_python(write("failing.py", source)).returncode == status


@pytest.mark.parametrize(
    "source",
    [
        '\ufeffprint(ascii("é"))\r\nprint(1)\r\n'.encode(),
        '# coding: cp1252\rprint(ascii("é"))'.encode("cp1252"),
    ],
    ids=["BOM and CRLF", "declared encoding"],
)
def test_sources_are_read_as_python_reads_them(write, source):
    assert run(write("saved.py", source)).stdout.startswith("'\\xe9'\n")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_child_processes_see_the_parents_arrays(write):
    source = """
        import multiprocessing
        import numpy as np

        shared = np.arange(100_000) * 2
        column = np.arange(200)[:, None]

        def work(x):
            return (shared + x).sum() + (column + column.T).sum() + np.ones(100_000).sum()

        if __name__ == "__main__":
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.map(work, [1, shared]), work(0))
    """
    result = run(write("pool.py", source), PYTHONWARNINGS="ignore::DeprecationWarning")
    assert result.stdout == run_process("pool.py").stdout != "", result.stderr


def test_profile_and_check_report_on_standard_error(write):
    write("job.py", "import numpy as np\nprint((np.arange(100_000) * 2).sum())\n")
    profiled, checked = run("--profile", "job.py"), run("--check", "job.py")
    assert profiled.stdout == checked.stdout == "9999900000\n"
    assert "job.py:2" in profiled.stderr and "operations each" in profiled.stderr
    assert "no difference from NumPy in 3 operations" in checked.stderr
    assert (profiled.returncode, checked.returncode) == (0, 0)


def test_check_fails_at_the_first_line_that_differs(write):
    source = """
        import numpy as np
        from gpuarray.dispatch.registry import implements
        implements(np.ptp)(lambda a: a.max())
        x = np.arange(100_000) + 5
        np.ptp(x)
        np.ptp(x + 1)
    """
    result = run("--check", write("wrong.py", source))
    assert result.returncode == 1
    assert result.stderr.endswith("line 6\n    np.ptp(x)\nptp: it gave 100004, where NumPy gives 99999\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a script"),
        (["-m"], "name a script"),
        (["absent.py"], "can't open file 'absent.py'"),
        (["--profile", "--check", "x.py"], "not allowed with"),
        (["--info", "x.py"], "takes no program"),
        (["--prof", "x.py"], "unrecognized"),
    ],
)
def test_bad_command_lines(words, message, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["gpuarray", *words])
    with pytest.raises(SystemExit) as raised:
        main()
    assert raised.value.code == 2 and message in capsys.readouterr().err


def test_info_lists_the_devices(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["gpuarray", "--info"])
    assert main() == 0
    assert gpuarray.default_device().product in capsys.readouterr().out


def test_import_touches_no_device_and_no_heavy_module():
    source = """
        import sys, gpuarray
        from gpuarray.runtime import devices
        heavy = "vulkan cffi kp dask IPython scipy hypothesis numpy.random numpy.ma numpy.testing gpuarray.nn"
        print(devices._found, [name for name in heavy.split() if name in sys.modules])
    """
    assert output_of(source) == "{} []"
