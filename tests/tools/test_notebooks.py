"""The IPython extension and the manual's notebooks, in a real kernel."""

import textwrap

import nbclient
import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from support.manual import ROOT

pytestmark = pytest.mark.one_backend


@pytest.fixture(scope="module", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("jupyter")))
        patch.delenv("MPLBACKEND", raising=False)
        yield


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel()

    def run(self, source, interrupt=False):
        """The cell's text, or the name of its error. With `interrupt`, its first output triggers one."""
        self.outputs = []

        def receive(message):
            if message["msg_type"] in ("stream", "execute_result", "error"):
                self.outputs.append(message["content"])
                if interrupt and len(self.outputs) == 1:
                    self.manager.interrupt_kernel()

        reply = self.client.execute_interactive(
            textwrap.dedent(source).strip(), output_hook=receive, stop_on_error=False, timeout=200
        )["content"]
        texts = (out.get("text") or out.get("data", {}).get("text/plain", "") for out in self.outputs)
        return "".join(texts).strip() if reply["status"] == "ok" else reply["ename"]


@pytest.fixture(scope="module")
def kernel(environment):
    kernel = Kernel()
    try:
        assert kernel.run("import numpy as early\n%load_ext gpuarray\nimport numpy as np, gpuarray") == ""
        yield kernel
    finally:
        kernel.client.stop_channels()
        kernel.manager.shutdown_kernel(now=True)


def test_numpy_is_gpuarray_until_the_extension_is_unloaded(kernel):
    kinds = "import numpy\nprint(*{type(module.ones(2)).__name__ for module in (early, np, numpy)})"
    assert kernel.run(kinds) == "GPUArray"
    assert kernel.run(f"%unload_ext gpuarray\n{kinds}") == "ndarray"
    assert kernel.run(f"%load_ext gpuarray\n{kinds}") == "GPUArray"


def test_work_finishes_with_its_cell(kernel):
    assert (
        kernel.run("gpuarray.reset_stats(); x = np.ones(1 << 20, 'f') * 2; gpuarray.stats().launches") == "0"
    )
    assert kernel.run("gpuarray.stats().launches") == "1"


def test_an_error_of_pending_work_belongs_to_its_cell(kernel):
    kernel.run(
        "gpuarray.trim_cache(); gpuarray.settings.memory_limit = gpuarray.memory_info().used + (6 << 20)"
    )
    try:
        assert kernel.run("a = np.ones(1 << 20, 'f') * 2; b = np.ones(1 << 20, 'f') * 3") == "MemoryError"
        assert [out["ename"] for out in kernel.outputs] == ["MemoryError"]
        assert kernel.run("1 + 1") == "2"
    finally:
        kernel.run("gpuarray.settings.memory_limit = None")
    assert kernel.run("print(a[-1], b[-1])") == "2.0 3.0"


def test_del_frees_memory(kernel):
    kernel.run("before = gpuarray.memory_info().used; large = np.ones(1 << 20, 'f') * 2")
    assert kernel.run("print(gpuarray.memory_info().used - before)") == str(4 << 20)
    assert kernel.run("del large; print(gpuarray.memory_info().used - before)") == "0"


def test_an_interrupt_stops_a_loop_and_loses_nothing(kernel):
    kernel.run("x = np.zeros(1 << 18, 'f'); steps = 0")
    endless = """
        while True:
            x, steps = x + 1, steps + 1
            if steps == 1000:
                print("running", flush=True)
    """
    assert kernel.run(endless, interrupt=True) == "KeyboardInterrupt"
    assert kernel.run("print(x[0] == x[-1] == steps >= 1000)") == "True"


def test_gpu_profile_reports_by_line_and_gives_the_value(kernel):
    text = kernel.run("%%gpu_profile\ny = np.ones(1 << 20, 'f') * 2\ny.shape")
    assert "operations: 2, launches: 1," in text and "]:2 " in text and "y = np.ones" in text
    assert text.endswith("(1048576,)")
    assert kernel.run("%%gpu_profile\n1 / 0") == "ZeroDivisionError"


@pytest.mark.parametrize("cell", ["%gpu_timeit -n 5 -r 2 x * 2", "%%gpu_timeit -n 5 -r 2\ny = x * 2"])
def test_gpu_timeit_computes_every_run(kernel, cell):
    kernel.run("x = np.ones(1 << 20, 'f') * 2")
    kernel.run("gpuarray.reset_stats()")
    assert "per loop" in kernel.run(cell)
    assert kernel.run("gpuarray.stats().launches") == "10"


def test_an_array_is_shown_as_html(kernel):
    assert kernel.run("np.arange(3)") == "array([0, 1, 2])"
    assert "<table" in kernel.outputs[0]["data"]["text/html"]


def test_names_complete(kernel):
    for start, wanted in (("np.linalg.sol", "solve"), ("gpuarray.linsp", "linspace"), ("x.cums", "cumsum")):
        kernel.run("x = np.ones(2)")
        matches = kernel.client.complete(start, reply=True, timeout=200)["content"]["matches"]
        assert any(match.endswith(wanted) for match in matches)


@pytest.mark.parametrize("name", ["tour", "simulation", "training"])
def test_the_manuals_notebooks(name):
    """They assert their own results."""
    notebook = nbformat.read(ROOT / "docs/notebooks" / f"{name}.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("import gpuarray\nassert gpuarray.stats().launches > 0"))
    nbclient.execute(notebook, ROOT / "docs/notebooks", timeout=300)
    outputs = [out for cell in notebook.cells for out in cell.get("outputs", ())]
    assert any(kind.startswith("image/") for out in outputs for kind in out.get("data", ()))
    assert not [out for out in outputs if out.get("name") == "stderr"]
