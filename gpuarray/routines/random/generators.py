"""Random generators: NumPy's classes, whose large draws the device makes.

Each holds a plain NumPy generator with the same state, which makes all other draws: NumPy's methods call one
another, and must not be handed a GPUArray. A generator is unseeded until its state is given or shown, and
while it is, nobody can tell which numbers NumPy would have drawn.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy.random
from numpy import ndarray

from ...core.array import GPUArray
from ...core.callers import DRAWING_LIBRARIES, caller_takes_only_numpys, calling_library
from ...core.constructors import from_host
from ...core.errors import check_error_state
from ...core.transfer import as_host
from ...core.trees import Args, Keywords
from ...dispatch import Implementation, call, current_tape, is_host_sized
from ...runtime.numpy_internals import bit_generator_of, global_random_state
from ...trace.dtypes import SCALARS, LeftToHost, Unsupported
from . import distributions
from .sources import Exact, Keyed, quietly

_NOT_DRAWS = ("bit_generator", "spawn", "seed", "get_state", "set_state", "bytes")
_PLAIN = SCALARS | {type(None), type, str, *(type(numpy.dtype(scalar)) for scalar in SCALARS)}

# How far along NumPy's global sequence its state is looked for, and how many keys from it are remembered.
MAX_SEARCH_WORDS = 1 << 26
MAX_KEYS = 1 << 14


def _run(generator: Any, name: str, *args: Any, **kwargs: Any) -> Any:
    source, draws = generator._source()
    if name not in draws or current_tape().is_cpu:
        raise LeftToHost("NumPy's numbers can only be drawn one after another")
    check_error_state()
    try:
        if type(source) is Keyed:
            return source.draw(draws[name], args, kwargs)
        return quietly(draws[name], source, *args, **kwargs)
    except LeftToHost:
        raise
    except (Unsupported, TypeError) as error:
        raise LeftToHost(f"NumPy reads these arguments: {error}") from None


def _plain_count(size: Any, args: Args, kwargs: Keywords) -> Any:
    """How many values a draw gives, if all else is a scalar; None where that is not simple."""
    for value in (*args, *kwargs.values()):
        if value is not size and type(value) not in _PLAIN:
            return None
    if size is None:
        return 0
    if type(size) is int:
        return size
    return math.prod(size) if type(size) is tuple and all([type(n) is int for n in size]) else None


def _drawing(method: Any) -> Callable[..., Any]:
    name = method.__name__
    parameters = method.__code__.co_varnames[1:]
    takes_shape = name in ("rand", "randn")
    place = parameters.index("size") if "size" in parameters else 0
    is_plain = _PLAIN.issuperset

    @functools.wraps(method, updated=())
    def draw(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and (not args or (len(args) <= place and is_plain(map(type, args)))):
            return method(self._host, *args)
        if takes_shape or name == "permutation":
            count = _plain_count(args, (), kwargs) if args else None
        else:
            count = _plain_count(args[place] if len(args) > place else kwargs.get("size"), args, kwargs)
        arrays = count is None and GPUArray in map(type, (*args, *kwargs.values()))
        if not arrays and (
            name == "shuffle" or calling_library() in DRAWING_LIBRARIES or caller_takes_only_numpys()
        ):
            return method(self._host, *args, **kwargs)
        if count is not None and is_host_sized(count):
            result = method(self._host, *args, **kwargs)
            return from_host(current_tape(), result) if type(result) is ndarray else result
        if name == "shuffle" and "x" in kwargs:
            args = (kwargs.pop("x"), *args)
        implementation = Implementation(functools.partial(_run, self, name), True, False, repeats=False)
        return call(getattr(self._host, name), args, kwargs, implementation)

    return draw


def _with_draws(source: Any) -> Callable[[Any], Any]:
    def decorate(cls: Any) -> Any:
        for name in dir(source):
            if not name.startswith("_") and name not in _NOT_DRAWS:
                setattr(cls, name, _drawing(getattr(source, name)))
        cls.__module__ = "gpuarray.random"
        return cls

    return decorate


def _key_from(bit_generator: Any) -> int:
    """128 bits. Some generators give only 32 at a time."""
    return int.from_bytes(bit_generator.random_raw(4).astype(numpy.uint32).tobytes(), "little")


class _AlsoNumpys(type):
    """A generator that a library made is an instance too."""

    def __instancecheck__(cls, value: Any) -> bool:
        is_ours = cls.__module__ == "gpuarray.random"
        return isinstance(value, cls.__bases__[-1]) if is_ours else super().__instancecheck__(value)


@_with_draws(numpy.random.Generator)
class Generator(numpy.random.Generator, metaclass=_AlsoNumpys):
    """As `numpy.random.Generator`."""

    def __init__(self, bit_generator: Any) -> None:
        super().__init__(bit_generator)
        self._host = numpy.random.Generator(bit_generator)
        self._unseeded = False

    def _source(self) -> tuple[distributions.Source, distributions.Table]:
        if self._unseeded:
            return Keyed(self._host, lambda: _key_from(self._host.bit_generator)), distributions.UNSEEDED
        source = Exact(self._host)
        return source, distributions.EXACT if source.jumps else distributions.ANY

    @property
    def bit_generator(self) -> Any:
        self._unseeded = False
        return self._host.bit_generator

    def bytes(self, length: int) -> bytes:
        return self._host.bytes(length)

    def spawn(self, n_children: int) -> list["Generator"]:
        children = [type(self)(bits) for bits in self._host.bit_generator.spawn(n_children)]
        for child in children:
            child._unseeded = self._unseeded
        return children

    def __str__(self) -> str:
        return str(self._host)

    def __reduce__(self) -> Any:
        return Generator, (self.bit_generator,)


def default_rng(seed: Any = None) -> Generator:
    """As `numpy.random.default_rng`."""
    if issubclass(type(seed), Generator):
        return seed
    if issubclass(type(seed), RandomState):
        seed._unseeded = False
    generator = Generator(numpy.random.default_rng(as_host(seed)).bit_generator)
    generator._unseeded = seed is None
    return generator


@_with_draws(numpy.random.RandomState)
class _Legacy:
    _host: Any
    _unseeded: bool

    def _key(self) -> int:
        return _key_from(bit_generator_of(self._host))

    def _source(self) -> tuple[distributions.Source, distributions.Table]:
        if self._unseeded:
            return Keyed(self._host, self._key), distributions.LEGACY
        return Exact(self._host), distributions.LEGACY_ANY

    def _shown(self) -> Any:
        self._unseeded = False
        return self._host

    def bytes(self, length: int) -> bytes:
        return self._host.bytes(length)

    def get_state(self, legacy: bool = True) -> Any:
        return self._shown().get_state(legacy)

    def set_state(self, state: Any) -> None:
        self._shown().set_state(state)


class RandomState(_Legacy, numpy.random.RandomState, metaclass=_AlsoNumpys):
    """As `numpy.random.RandomState`."""

    __module__ = "gpuarray.random"

    def __init__(self, seed: Any = None) -> None:
        self._host = numpy.random.RandomState(as_host(seed))
        numpy.random.RandomState.__init__(self, bit_generator_of(self._host))
        self._unseeded = seed is None

    def seed(self, seed: Any = None) -> None:
        self._host.seed(as_host(seed))
        self._unseeded = seed is None

    def __getstate__(self) -> Any:
        return self.get_state(legacy=False)

    def __setstate__(self, state: Any) -> None:
        self.set_state(state)

    def __reduce__(self) -> Any:
        return RandomState, (bit_generator_of(self),), self.__getstate__()


class _Global(_Legacy):
    """The state behind the module's functions. It is NumPy's own, which any library may seed, save or set.

    Seeding replaces the seed sequence. A state that was set is not on the sequence that a copy of the unseeded
    generator follows. One that was saved and put back gives a key again, and so the same draws.
    """

    def __init__(self) -> None:
        self._host = global_random_state()
        self._bits = bit_generator_of(self._host)
        self._sequence = self._bits.seed_seq
        self._keys: dict[int, None] = {}
        # The system's entropy has 128 bits. A seed that somebody chose seldom has.
        entropy = getattr(self._sequence, "entropy", None)
        self._unseeded = (
            type(self._bits) is numpy.random.MT19937 and type(entropy) is int and entropy >= 2**96
        )
        self._copy: Any = numpy.random.MT19937(self._sequence) if self._unseeded else None
        self._next: int | None = None  # the copy's last word

    def _source(self) -> tuple[distributions.Source, distributions.Table]:
        if bit_generator_of(self._host) is not self._bits or self._bits.seed_seq is not self._sequence:
            self._unseeded = False
        return super()._source()

    def _key(self) -> int:
        # Saving the state takes long. One word can be put back without it, and shows whether the copy is in step.
        if self._bits.random_raw() == self._next:
            key, self._next = super()._key(), self._copy.random_raw(5).item(4)
        else:
            before = self._bits.state
            key = super()._key()
            if key not in self._keys and not self._follows(key):
                before["state"]["pos"] -= 1
                self._bits.state = before
                raise LeftToHost("the global state was set")
        if len(self._keys) >= MAX_KEYS:
            del self._keys[next(iter(self._keys))]
        self._keys[key] = None
        return key

    def _follows(self, key: int) -> bool:
        """Move the copy past the words of this key, if they are ahead of it."""
        wanted, words, searched = key.to_bytes(16, "little"), b"", 0
        while self._copy is not None and searched < MAX_SEARCH_WORDS:
            step = min(max(16, 256 * searched), 1 << 18)
            words = words[-12:] + self._copy.random_raw(step).astype(numpy.uint32).tobytes()
            if wanted in words:
                self._copy.state = self._bits.state
                self._next = self._copy.random_raw()
                return True
            searched += step
        self._copy = self._next = None
        return False

    def seed(self, seed: Any = None) -> None:
        numpy.random.seed(as_host(seed))
        self._unseeded = seed is None and type(bit_generator_of(self._host)) is numpy.random.MT19937
        if self._unseeded:
            self._bits, self._copy = bit_generator_of(self._host), numpy.random.MT19937(0)
            self._sequence, self._copy.state = self._bits.seed_seq, self._bits.state
            self._next = None

    def get_bit_generator(self) -> Any:
        return bit_generator_of(self._shown())

    def __reduce__(self) -> str:
        return "GLOBAL"


GLOBAL = _Global()
