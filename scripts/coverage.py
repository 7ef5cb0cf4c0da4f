"""Writes docs/coverage.md: where each of NumPy's names runs, from the tables that dispatch itself uses."""

import functools
import importlib
import inspect
import textwrap
from pathlib import Path

import numpy
from numpy.testing import overrides

import gpuarray
from gpuarray.core.operators import OPERATORS
from gpuarray.dispatch.registry import IMPLEMENTATIONS, UFUNC_METHODS
from gpuarray.interop import namespace
from gpuarray.routines import io, printing
from gpuarray.routines.linalg import eig
from gpuarray.routines.manipulation import strides, views
from gpuarray.routines.random import distributions
from gpuarray.trace.table import UFUNCS

PAGE = Path(__file__).parents[1] / "docs" / "coverage.md"
MODULES = ("", "linalg", "fft", "emath", "lib.stride_tricks", "polynomial.polynomial")
PLACES = ("device", "host", "metadata")

INTRODUCTION = """# Coverage

Where each of NumPy's names runs. `python scripts/coverage.py` writes this page, here with NumPy {version}.

| Place | Meaning |
|---|---|
| device | kernels compute it, for bool, the integers, float16 to float64, complex64 and complex128 |
| host | NumPy computes it, on a copy where the values are on the device |
| metadata | no element is computed: views, shapes, dtypes, settings, classes and constants |

Of the {total} functions and ufuncs that NumPy lets other arrays override and that compute on numbers,
{done} ({share:.1%}) run on the device. The others are {others}.
[Functions](functions.md) lists the arguments that send a device function to the host.

The rest of `polynomial` is built on operators, which run on the device. `strings`, `char`, `rec`, `ma`,
`matlib`, `ctypeslib` and the rest of `lib` work on the host.
"""

_FILES_AND_TEXT = {f for f, found in IMPLEMENTATIONS.items() if found.run is io.through_host}
_NOT_NUMBERS = _FILES_AND_TEXT | {numpy.frombuffer, numpy.isnat, numpy.datetime_as_string}
_NOT_NUMBERS |= {numpy.is_busday, numpy.busday_count, numpy.busday_offset}
# GPUArray defines these itself, so dispatch has no entry for them.
_OWN_ATTRIBUTES = {
    "device": "__abs__ __invert__ __neg__ __pos__ __copy__",
    "metadata": "T base device dtype flags itemsize nbytes ndim setflags shape size strides __len__ __iter__",
}


def _module_of(run):
    """That of the function which does the work, under any partial applications."""
    while isinstance(run, functools.partial):
        inner = [arg for arg in run.args if inspect.isfunction(arg) and arg.__module__.startswith("gpuarray")]
        run = inner[0] if inner else run.func
    return inspect.getmodule(run)


def place_of(value, name=""):
    if isinstance(value, numpy.ufunc):
        return "device" if value.__name__ in UFUNCS or value in IMPLEMENTATIONS else "host"
    if name in namespace.INDEXERS:
        return "device"
    if name in namespace._HOLDERS or name in ("vectorize", "frompyfunc", "matrix", "poly1d", "memmap"):
        return "host"
    if not callable(value) or isinstance(value, type) or name in namespace._UNWRAPPED:
        return "metadata"
    if value not in IMPLEMENTATIONS:
        return "metadata" if name == "datetime_data" else "host"
    run = IMPLEMENTATIONS[value].run
    if value in _FILES_AND_TEXT or run is eig.eig or _module_of(run) in (io, printing):
        return "device" if name == "resize" else "host"
    is_view = _module_of(run) in (views, strides) and run is not views.flatten
    return "metadata" if is_view or name in ("einsum_path", "__array_namespace__") else "device"


def functions():
    """Each public name of the modules that have device implementations, under its path from `numpy`."""
    found = {}
    for path in MODULES:
        module = functools.reduce(getattr, filter(None, path.split(".")), numpy)
        for name in getattr(module, "__all__", None) or vars(module):
            if name.startswith("_") or inspect.ismodule(value := getattr(module, name)):
                continue
            if path != "polynomial.polynomial" or (callable(value) and value in overridable()):
                found[f"{path}.{name}".lstrip(".")] = value
    return found


@functools.cache
def overridable():
    for path in MODULES[1:]:
        importlib.import_module(f"numpy.{path.replace('emath', 'lib.scimath')}")
    found = overrides.get_overridable_numpy_array_functions() | overrides.get_overridable_numpy_ufuncs()
    # A function that takes `like=` is listed as an inner one of the same name.
    outer = {getattr(numpy, f.__name__) for f in found if getattr(f, "__module__", None) == "numpy"}
    return found | outer


def numeric_functions():
    """The overridable functions that compute on numbers, each under one of its names."""
    found = {}
    for path, value in functions().items():
        counts = callable(value) and value in overridable() and value not in _NOT_NUMBERS
        name = path.rpartition(".")[2]
        if counts and place_of(value, name) != "metadata" and (value not in found or name == value.__name__):
            found[value] = path
    return {path: value for value, path in found.items()}


def _attribute_place(name):
    for place, names in _OWN_ATTRIBUTES.items():
        if name in names.split():
            return place
    value = getattr(numpy.ndarray, name)
    if value in OPERATORS:
        return "device"
    return place_of(value.__get__ if inspect.isdatadescriptor(value) else value, name)


def _draws(source, table):
    names = [name for name in dir(source) if not name.startswith("_")]
    states = ("bit_generator", "spawn", "seed", "get_state", "set_state")
    return {name: "metadata" if name in states else "device" if name in table else "host" for name in names}


def sections():
    """For each heading, the place of each name."""
    found = {}
    for path, value in functions().items():
        module, _, name = path.rpartition(".")
        heading = "Ufuncs" if isinstance(value, numpy.ufunc) else f"`numpy.{module}`".replace(".`", "`")
        found.setdefault(heading, {})[name] = place_of(value, name)
    methods = ("reduce", "accumulate", "reduceat", "outer", "at")
    found["Ufunc methods"] = {name: "device" if name in UFUNC_METHODS else "host" for name in methods}
    own = [
        name for kind in gpuarray.GPUArray.__mro__[:-1] for name in vars(kind) if name in vars(numpy.ndarray)
    ]
    hidden = ("__doc__", "__hash__", "__new__", "__class_getitem__", "__delitem__", "__setstate__")
    found["`ndarray`"] = {
        name: _attribute_place(name) for name in own if name not in hidden and not name.startswith("__array_")
    }
    generator, legacy = numpy.random.Generator, numpy.random.RandomState
    found["`random.Generator`, seeded, on PCG64"] = _draws(generator, distributions.EXACT)
    found["`random.Generator`, unseeded"] = _draws(generator, distributions.UNSEEDED)
    found["`random`'s functions and `RandomState`, seeded"] = _draws(legacy, distributions.LEGACY_ANY)
    found["`random`'s functions and `RandomState`, unseeded"] = _draws(legacy, distributions.LEGACY)
    return found


def _listed(names):
    return ", ".join(f"`{name}`" for name in sorted(names))


def page():
    numeric = numeric_functions()
    others = [path for path, value in numeric.items() if place_of(value) == "host"]
    done = len(numeric) - len(others)
    text = INTRODUCTION.format(
        version=numpy.__version__,
        total=len(numeric),
        done=done,
        share=done / len(numeric),
        others=_listed(others),
    )
    for heading, places in sorted(sections().items()):
        text += f"\n## {heading}\n"
        for place in PLACES:
            if names := [name for name in places if places[name] == place]:
                text += "\n" + textwrap.fill(f"**{place}:** {_listed(names)}", 110) + "\n"
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
