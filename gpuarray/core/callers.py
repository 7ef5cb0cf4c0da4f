"""Libraries that were written for NumPy's arrays alone, and what each needs of a GPUArray.

NumPy's protocols do not say who is asking, so the calling frame has to.
"""

import sys

from ..runtime.frames import outside

# They pass what NumPy gives them to compiled code, and may write to it: they get NumPy's own arrays.
HOST_LIBRARIES = frozenset(
    "scipy sklearn skimage statsmodels h5py pandas matplotlib mpl_toolkits seaborn".split()
)
# Of those, the ones that never write to their input. pandas takes what `__array__` gives for its own copy.
COPYING_LIBRARIES = frozenset(("pandas", "matplotlib", "mpl_toolkits", "seaborn"))

# To these, a GPUArray passes for an ndarray. They give anything else another meaning: `boxplot` would take
# rows for columns.
_TYPE_TESTERS = tuple(
    f"{name}." for name in (*HOST_LIBRARIES - {"pandas"}, "numpy.polynomial", "numpy.testing")
)
# So it does to these functions. In the rest of pandas, it would skip the conversion that compiled code needs.
_TESTING_FUNCTIONS = {
    "numpy.matrixlib.defmatrix": ("__mul__",),
    "pandas.core.algorithms": ("_ensure_arraylike", "factorize"),
    "pandas.core.common": ("is_bool_indexer",),
    "pandas.core.dtypes.common": ("is_array_like_deprecate_non_pandas",),
    "pandas.core.frame": ("_align_for_op", "__setitem__", "_setitem_frame", "set_index", "from_records"),
    "pandas.core.generic": ("_where",),
    "pandas.core.groupby.grouper": ("get_grouper", "_convert_grouper", "__init__"),
    "pandas.core.indexing": ("maybe_convert_ix",),
    "pandas.core.reshape.pivot": ("_convert_by",),
}


# They pass what they draw to compiled code, so generators give them NumPy's own arrays.
DRAWING_LIBRARIES = ("numpy", "scipy", "sklearn", "pandas")
# With their array API dispatch on, these refuse to mix a NumPy scalar with another library's array.
_ONE_NAMESPACE = ("scipy", "sklearn")
# Whether one of those has asked for an array's namespace. Other programs pay nothing for them.
array_api = False


def _package(namespace: dict[str, object]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


def calling_library() -> str:
    """The package of the Python code which called the function that asks. That one must not be compiled."""
    frame = sys._getframe(1).f_back
    return _package(frame.f_globals) if frame else ""


def refuses_scalars() -> bool:
    """Whether the code that called gpuarray needs a 0-d array for a scalar. Ask first for a namespace."""
    global array_api
    array_api |= (found := _package(outside().f_globals) in _ONE_NAMESPACE)
    return found


def caller_wants_ndarray(has_fields: bool = False) -> bool:
    """Whether `isinstance(g, numpy.ndarray)` should be true for the code that asks."""
    frame = sys._getframe(1).f_back
    if frame is None:
        return False
    module = str(frame.f_globals.get("__name__"))
    if f"{module}.".startswith(_TYPE_TESTERS) or (has_fields and module.startswith("pandas.")):
        return True
    return frame.f_code.co_name in _TESTING_FUNCTIONS.get(module, ())
