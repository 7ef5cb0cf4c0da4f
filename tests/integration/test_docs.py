"""The manual's examples run, on the device, and its links lead somewhere."""

import re

import jedi
import pytest
from support.counting import counting
from support.manual import ROOT, examples
from support.processes import output_of

import gpuarray
from gpuarray.dispatch.registry import IMPLEMENTATIONS

pytestmark = pytest.mark.one_backend

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]

_OPERANDS = "import gpuarray as np; from gpuarray import nn; x = w = np.ones((128, 128), 'f')"
# What a page's fragments take for granted, and what calls the ones that only define a function.
SETTINGS = {
    "docs/architecture.md": (
        "import numpy; from hypothesis import given; from support.examples import few\n"
        "from gpuarray.dispatch.arguments import as_array; from gpuarray.dispatch.registry import implements\n"
        "from support.comparing import assert_same; from gpuarray.testing.strategies import arrays",
        "with gpuarray.settings(min_size=0): few(4)(test_ptp)()",
    ),
    "docs/precision.md": (_OPERANDS, ""),
    "docs/products.md": (f"{_OPERANDS}; a, b, bias, rate = x, x, x[0], 0.1", ""),
    "docs/training.md": (
        "x, y = gpuarray.ones((16, 1, 32, 32), 'f'), gpuarray.ones(16, 'f')\n"
        "parameters = {'w': gpuarray.ones((2, 1, 3, 3), 'f'), 'b': gpuarray.ones(2, 'f')}",
        "",
    ),
}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_examples(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setitem(IMPLEMENTATIONS, ptp := gpuarray.ptp.__wrapped__, IMPLEMENTATIONS[ptp])
    before, after = SETTINGS.get(page, ("", ""))
    # Not `__main__`, so the cluster is left to test_dask.py.
    names = {"__name__": "example", "gpuarray": gpuarray}
    with gpuarray.settings(min_size=16384, fallback="allow"), counting() as counts:
        for source in (before, *examples(page), after):
            if "os.environ" in source:
                assert output_of(f"{source}\nnp.synchronize(); print(np.stats().launches > 0)") == "True"
            else:
                exec(compile(source, page, "exec"), names)
    assert counts.launches > 0


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

    prose = re.sub(r"```.*?```|`[^`]*`", "", (ROOT / page).read_text(encoding="utf-8"), flags=re.S)
    broken = []
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / file if file else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert not broken


def test_editors_complete_the_names():
    """Jedi reads the source and the stubs, and runs nothing."""
    wanted = {
        "np.": {"linspace", "asnumpy", "profile", "grad"},
        "np.linalg.": {"solve"},
        "np.nn.": {"conv2d"},
    }
    wanted |= {"np.random.": {"default_rng", "seed"}, "np.testing.": {"assert_matches"}}
    for start, names in wanted.items():
        script = jedi.Script(f"import gpuarray as np\n{start}", project=jedi.Project(ROOT))
        assert names <= {found.name for found in script.complete()}, start
