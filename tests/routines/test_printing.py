"""Arrays as text and as HTML."""

from xml.etree import ElementTree

import numpy
import pytest
from support.counting import counting

import gpuarray

pytestmark = pytest.mark.one_backend


def rows_of(array):
    return [[cell.text for cell in row] for row in ElementTree.fromstring(array._repr_html_()).iter("tr")]


@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (2000,), (40, 50), (2, 1000), (11, 4, 30)])
@pytest.mark.parametrize("dtype", ["float32", "bool"])
def test_text_is_numpys(shape, dtype):
    host = numpy.random.default_rng(0).integers(-2, 3, shape).astype(dtype)
    array = gpuarray.asarray(host)
    assert (repr(array), str(array)) == (repr(host), str(host))


def test_html_has_the_facts_and_the_corners():
    array = gpuarray.asarray(numpy.arange(200, dtype="int32").reshape(10, 20))
    text = "".join(ElementTree.fromstring(array._repr_html_()).itertext())
    assert f"shape (10, 20) · int32 · 800 B · {array.device} ({array.device.product})" in text
    rows = rows_of(array)
    assert rows[0] == [None, "0", "1", "2", "3", "…", "16", "17", "18", "19"]
    assert rows[5] == ["…"] * 10
    assert rows[-1] == ["9", "180", "181", "182", "183", "…", "196", "197", "198", "199"]
    assert rows_of(array[1, :2]) == [["0", "1"], ["20", "21"]]


def test_a_huge_array_downloads_only_what_is_shown():
    array = gpuarray.ones((3000, 3000), "float32")
    gpuarray.synchronize()
    with counting() as counts:
        shown = array._repr_html_(), repr(array)
    assert "shape (3000, 3000)" in shown[0] and "shape=(3000, 3000)" in shown[1]
    assert counts.download_bytes <= 4 * (8 * 8 + 6 * 6)


def test_a_users_text_stays_text():
    markup = "<script>&"
    shown = [gpuarray.array([markup])._repr_html_(), gpuarray.zeros(1, [(markup, int)])._repr_html_()]
    with numpy.printoptions(formatter={"all": lambda value: markup}):
        shown.append(gpuarray.array([1])._repr_html_())
    with numpy.printoptions(nanstr=markup + "|"):
        shown.append(gpuarray.array([numpy.nan])._repr_html_())
    for html in shown:
        assert markup in "".join(ElementTree.fromstring(html).itertext())
