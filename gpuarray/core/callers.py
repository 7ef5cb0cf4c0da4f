"""Whose code is calling, and what it needs of a GPUArray. NumPy's protocols do not say, so its frame has to.

Where the user's source is marked, most arrays are lent at the call instead, and never come here.
"""

import dis
import enum
import os
import sys
from abc import ABCMeta
from collections.abc import Sequence
from typing import Any

from ..runtime.cache import Cache
from ..runtime.frames import is_users, outside

# Set where no line of the program was changed.
drop_in = False
# Set once a library has computed with a GPUArray that it got past the marks, as the operand of its own operator.
# From then on, operators ask who is calling, and give a library NumPy's arrays.
has_strayed = False


class Role(enum.IntEnum):
    OWN = enum.auto()  # the user's code, and gpuarray's
    STANDARD = enum.auto()  # it keeps or passes on what it is given, without looking inside
    SPEAKER = enum.auto()  # it computes through the array protocols
    LIBRARY = enum.auto()  # it may need NumPy's own arrays


# The parts of the standard library that take buffers or addresses.
BUFFER_MODULES = frozenset(
    "array audioop base64 binascii bz2 codecs ctypes fcntl gzip hashlib hmac io lzma mmap os socket sqlite3 ssl "
    "struct tarfile tempfile wave zipfile zlib _io _hashlib _ctypes _struct _socket _blake2 _md5 _sha1 _sha2 "
    "_sha256 _sha512 _sha3 _bz2 _lzma _ssl _sqlite3 posix nt".split()
)
_SPEAKERS = ("dask.", "xarray.", "einops.", "opt_einsum.", "array_api_compat.", "pint.", "numpy.polynomial.")
_GO_BETWEENS = frozenset(
    "IPython ipykernel pytest _pytest pluggy hypothesis tqdm click attr attrs distributed cloudpickle".split()
)
_roles: Cache[str, Role] = Cache(1 << 14)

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
    "numpy.matrixlib.defmatrix": ("__mul__", "__new__"),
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


def _role(name: str, namespace: dict[str, Any]) -> Role:
    package = name.partition(".")[0]
    if package == "gpuarray" or is_users(namespace):
        return Role.OWN
    if package in _GO_BETWEENS or (package in sys.stdlib_module_names and package not in BUFFER_MODULES):
        return Role.STANDARD
    # They read this switch of their array API dispatch when they are imported.
    is_switched = package in _ONE_NAMESPACE and os.environ.get("SCIPY_ARRAY_API")
    return Role.SPEAKER if is_switched or f"{name}.".startswith(_SPEAKERS) else Role.LIBRARY


def role_of(namespace: dict[str, Any]) -> Role:
    """That of the code with these globals."""
    name = str(namespace.get("__name__"))
    role = _roles.get(name) or _roles.add(name, _role(name, namespace))
    is_off = (
        name.startswith("sklearn")
        and role is Role.SPEAKER
        and not sys.modules["sklearn"].get_config()["array_api_dispatch"]
    )
    return Role.LIBRARY if is_off else role


def takes_only_numpys(namespace: dict[str, Any]) -> bool:
    """Whether the code with these globals is to be given NumPy's own arrays."""
    package = _package(namespace)
    return (
        package in HOST_LIBRARIES
        if not drop_in
        else package != "numpy" and role_of(namespace) is Role.LIBRARY
    )


def caller_takes_only_numpys() -> bool:
    """The same for the caller of the function that asks, which must not be compiled."""
    frame = sys._getframe(1).f_back
    return frame is not None and takes_only_numpys(frame.f_globals)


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
    if (
        drop_in
        and not module.startswith("gpuarray")
        and role_of(frame.f_globals) in (Role.OWN, Role.STANDARD)
    ):
        return not module.startswith(("pickle", "copy", "cloudpickle"))
    if f"{module}.".startswith(_TYPE_TESTERS) or (has_fields and module.startswith("pandas.")):
        return True
    return frame.f_code.co_name in _TESTING_FUNCTIONS.get(module, ())


def caller_is_shuffle() -> bool:
    """Whether NumPy's own `shuffle`, which is compiled, has found no ndarray and is asking for a sequence."""
    frame = sys._getframe(1).f_back
    outer = frame and frame.f_code is ABCMeta.__instancecheck__.__code__ and frame.f_back
    if not (frame and outer and "shuffle" in outer.f_code.co_names and frame.f_locals["cls"] is Sequence):
        return False
    named = (x.positions for x in dis.get_instructions(outer.f_code) if x.argval == "shuffle")
    return any(place and place.end_lineno == outer.f_lineno for place in named)
