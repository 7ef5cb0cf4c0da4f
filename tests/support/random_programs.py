"""Random programs of views, overlapping writes, deletions and reads, run on NumPy and gpuarray in step.

Only exact operations are drawn, so every value must match to the bit, and every buffer lies between guard
bytes. To search beyond the test suite:

    cd tests; python -m support.random_programs FIRST_SEED COUNT [STEPS]

In a quarter of the programs there, threads take the statements in turn. A third have arrays that only NumPy computes
with, and a fifth have sizes around `min_size`. A step is a nested expression, a few writes, a loop or the like.
Compiling takes nearly all the time.
"""

import contextlib
import contextvars
import copy
import math
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy
from support.guards import guarded

import gpuarray
from gpuarray.codegen import body, maps
from gpuarray.codegen import reductions as reducing
from gpuarray.plan import cache, cuts, deferred, estimates, fusion, reductions
from gpuarray.testing import assert_matches
from gpuarray.trace import tape

DTYPES = ["int32", "int32", "int64", "uint8", "int16", "float32", "float64", "bool"]
SIDES = [1, 2, 3, 4, 4, 6, 8, 8, 12, 17, 20, 32, 40]
# Just under, at and just over the default `min_size`.
DEFAULT_MIN_SIZE, NEAR_DEFAULT = 16384, [(127, 129), (128, 128), (113, 145)]

WIDE_INTEGERS = ["int16", "uint16", "int32", "int64"]
RECORDS = [[("x", "int32"), ("y", "int32")], [("x", "uint8"), ("y", "int32")]]
# Host-only dtypes for which any bytes are a value, and the others.
OF_ANY_BYTES = ["M8[s]", "m8[s]", "S2", ">i2", ">i8", ">f4", *RECORDS]
HOST_ONLY = [*OF_ANY_BYTES, "U3", "O"]
REFUSALS = (TypeError, ValueError, OverflowError, IndexError)

# Limits that make small programs take the paths of large ones.
TIGHT_LIMITS = [
    (deferred, "MIN_BYTES", 0),
    (estimates, "MIN_UNROLLED_ROWS", 2),
    (estimates, "MIN_SHARED_COST", 2),
    (body, "MIN_INVOCATIONS", 1),
    (maps, "MIN_BAND_BYTES", 4),
    (reducing, "MAX_PLAIN_STEPS", 1),
    (reducing, "MAX_KEPT_STEPS", 1),
    (reductions, "MIN_SPLIT_SIZE", 1),
    (reductions, "MAX_STEPS", 2),
    (reductions, "INVOCATIONS", 32),
    (fusion, "MAX_BUFFERS", 4),
    (fusion, "LAUNCH_BYTES", 0),
    (cuts, "MAX_LENGTH", 12),
    (cache, "MAX_EAGER_PLANS", 1),
]
EARLY_STARTS = [(cuts, "MIN_EARLY_BYTES", 0), (cuts, "MIN_SHRINKAGE", 1), (tape, "MIN_TRACED_BYTES", 0)]
WIDE_INDICES = (fusion, "MAX_ELEMENTS", 50)


class Program:
    def __init__(self, rng, threads, shape):
        self.rng, self.threads = rng, threads
        self.lines = []
        self.host, self.device = {"np": numpy, "host": numpy}, {"np": gpuarray, "host": numpy}
        # NumPy's own assignment misses some overlaps in one dimension, and small arrays use NumPy's.
        self.host["settled"] = copy.copy
        self.device["settled"] = copy.copy if gpuarray.settings.min_size else lambda value: value
        self.names = []
        # Misaligned views, arrays of host-only dtypes, and views of those. Only `host_step` uses them.
        self.host_only = []
        self.made = 0
        self.dtypes = rng.sample(DTYPES, rng.choice([1, 2, 2, 3]))
        self.shape = shape

    def execute(self, line):
        """Run a line on both, and say whether it ran. What NumPy refuses, gpuarray must refuse."""
        try:
            exec(line, self.host)
        except REFUSALS as error:
            self.lines.append(f"{line}  # raises")
            kind = next(kind for kind in REFUSALS if isinstance(error, kind))
            numpy.testing.assert_raises(kind, exec, line, self.device)
            return False
        thread = self.rng.randrange(len(self.threads)) if self.threads else None
        self.lines.append(line if thread is None else f"{line}  # thread {thread}")
        if thread is None:
            exec(line, self.device)
        else:
            self.threads[thread].submit(contextvars.copy_context().run, exec, line, self.device).result()
        return True

    def define(self, expression, names=None):
        self.made += 1
        name = f"a{self.made}"
        if self.execute(f"{name} = {expression}"):
            if isinstance(self.host[name], numpy.ndarray) and 0 < self.host[name].size <= 70_000:
                (self.names if names is None else names).append(name)
                return name
            else:
                self.check(name)
                self.execute(f"del {name}")
        return None

    def check(self, expression):
        self.lines.append(f"check({expression})")
        got, want = eval(expression, self.device), eval(expression, self.host)
        values = gpuarray.asnumpy(got), numpy.asarray(want)
        assert values[0].dtype == values[1].dtype
        # Which zero a maximum keeps is up to the platform.
        assert_matches(*(x + False if x.dtype.kind == "f" else x for x in values), order=False)
        assert isinstance(got, gpuarray.GPUArray) == isinstance(want, numpy.ndarray)

    def value(self, expression):
        return eval(expression, self.host)

    def pick(self):
        return self.rng.choice(self.names[-4:] if self.rng.random() < 0.6 else self.names)

    def cut(self, extent, length):
        """A slice of this length."""
        step = self.rng.choice([s for s in (1, 1, 1, 1, -1, 2, 3) if (length - 1) * abs(s) < extent])
        span = (length - 1) * abs(step) + 1
        low = self.rng.choice([0, extent - span, self.rng.randint(0, extent - span)])
        return f"{low}:{low + span}:{step}" if step > 0 else f"{low + span - 1}:{low - 1 if low else ''}:-1"

    def view(self, name):
        rng, array = self.rng, self.value(name)
        kind = rng.random()
        if kind < 0.3 or array.ndim == 0:
            return name
        if kind < 0.4:
            return f"{name}.transpose{tuple(rng.sample(range(array.ndim), array.ndim))}"
        if kind < 0.5:
            side = rng.choice([side for side in SIDES if array.size % side == 0])
            return f"{name}.reshape({rng.choice([f'{side}, -1', f'-1, {side}', '-1'])})"
        parts = []
        for extent in array.shape:
            length = rng.choice(
                [extent, extent, max(1, extent - 1), max(1, extent - 2), rng.randint(1, extent)]
            )
            parts.append(
                str(rng.randrange(-extent, extent)) if rng.random() < 0.2 else self.cut(extent, length)
            )
        return f"{name}[{', '.join(parts)}, ...]"

    def operand(self, shape, prefer=None):
        """Something that broadcasts to the shape."""
        rng = self.rng
        for attempt in range(6 if rng.random() < 0.85 else 0):
            name = prefer if prefer and attempt == 0 and rng.random() < 0.5 else self.pick()
            name += ".T" if rng.random() < 0.15 else ""
            own = self.value(name).shape
            spare = max(0, len(own) - len(shape))
            pairs = list(zip(own[spare:], shape[len(shape) - len(own) + spare :], strict=True))
            if any(1 < extent < wanted for extent, wanted in pairs) and attempt < 4:
                continue
            parts = [str(rng.randrange(extent)) for extent in own[:spare]]
            parts += [self.cut(n, wanted if n >= wanted and rng.random() < 0.9 else 1) for n, wanted in pairs]
            return f"{name}[{', '.join([*parts, '...'])}]"
        return rng.choice(["1", "2", "3", "True", f"host.ones({shape[-1:]}, 'uint8')"])

    def expression(self, first, depth, prefer=None):
        rng, array = self.rng, self.value(first)
        other = self.operand(array.shape, prefer)
        axis = rng.randrange(array.ndim) if array.ndim else None
        exact_sum = first if array.dtype.kind != "f" else f"({first} > 2)"
        text = rng.choice(
            [
                *[f"({first} {rng.choice(['+', '+', '-', '*', '^', '&', '<', '=='])} {other})"] * 7,
                f"np.maximum({first}, {other})",
                f"np.where({first} > {other}, {first}, {self.operand(array.shape)})",
                f"{first}.astype('{rng.choice(self.dtypes) if array.dtype.kind != 'f' else 'float32'}')",
                f"np.roll({first}, {rng.randint(-5, 5)}, {axis})",
                f"{first}.copy('{rng.choice('CFK')}')",
                f"({first} - {first}.max({axis}, keepdims=True))",
                f"({first} + {exact_sum}.sum({rng.choice([axis, None])}, keepdims=True, dtype='int32'))",
            ]
        )
        try:
            is_array = isinstance(self.value(text), numpy.ndarray)
        except (TypeError, ValueError, OverflowError):
            return first
        if not is_array:
            return first
        return self.expression(text, depth - 1, prefer) if depth and len(text) < 400 else text

    def create(self):
        rng = self.rng
        shape = (
            self.shape
            if rng.random() < 0.7
            else tuple(rng.sample(self.shape, rng.randint(1, len(self.shape))))
        )
        dtype, size = rng.choice(self.dtypes), int(numpy.prod(shape))
        data = f"host.random.default_rng({rng.randrange(999)}).integers(0, 9, {shape}).astype('{dtype}')"
        self.define(
            rng.choice(
                [
                    *[f"np.array({data})"] * 3,
                    f"np.array({data}, order='F')",
                    f"np.full({shape}, 3, '{dtype}')",
                    f"(np.arange({size}, dtype='int32') % 11).astype('{dtype}').reshape({shape})",
                ]
            )
        )

    def compute(self):
        self.define(self.expression(self.view(self.pick()), self.rng.randint(0, 2)))

    def alias(self):
        self.define(self.view(self.pick()))

    def reduce(self):
        source = (
            self.expression(self.view(self.pick()), 0) if self.rng.random() < 0.5 else self.view(self.pick())
        )
        array = self.value(source)
        axes = tuple(axis for axis in range(array.ndim) if self.rng.random() < 0.5)
        method = self.rng.choice(["max", "min", "any", "argmax"] + ["sum"] * 3 * (array.dtype.kind != "f"))
        axis = (axes[0] if axes else None) if method == "argmax" else axes or None
        self.define(f"{source}.{method}({axis}, keepdims={self.rng.random() < 0.4})")

    def join(self):
        first = self.view(self.pick())
        array = self.value(first)
        others = [
            f"np.broadcast_to(np.asarray({self.operand(array.shape)}), {array.shape})"
            for _ in range(self.rng.randint(1, 3))
        ]
        function = self.rng.choice(["stack", "concatenate"])
        self.define(f"np.{function}([{', '.join([first, *others])}], {self.rng.randint(-1, 1)}).copy()")

    def call(self):
        """A hand-written kernel, twice: the second time, the device may start on it early."""
        first = self.view(self.pick())
        array = self.value(first)
        if array.ndim and array.dtype.kind != "f":
            products = [f"({first} @ {first}.T)", f"({first} @ {first}[0])"] * (
                array.ndim == 2 and len(array) <= 1000
            )
            text = self.rng.choice([*products * 2, f"np.cumsum({first}, -1, 'int32')", f"np.sort({first})"])
            self.check(text)
            self.define(self.expression(text, self.rng.randint(0, 1)))

    def write(self):
        rng, name = self.rng, self.pick()
        for _ in range(rng.choice([1, 1, 2, 4])):
            target = self.view(name)
            array = self.value(target)
            value = self.operand(array.shape, name)
            if isinstance(self.value(value), numpy.ndarray) and value[0] != "h" and rng.random() < 0.6:
                value = self.expression(value, rng.randint(0, 1), name)
            if numpy.asarray(self.value(value)).dtype.kind == "f" and array.dtype.kind != "f":
                value = f"({value} > 3)"
            mask = f"{self.operand(array.shape, name)} > 2"
            self.execute(
                rng.choice(
                    [
                        *[f"{target}[...] = settled({value})"] * 3,
                        *[f"{target}[...] {rng.choice('+-*')}= {value}"] * 2,
                        f"np.add({target}, {value}, out={target}, where={mask})",
                        f"np.add({target}, {value}, out={target})",
                    ]
                )
            )

    def select(self):
        """Rows under a mask: written back, reduced, or kept."""
        rng, source = self.rng, self.view(self.pick())
        array = self.value(source)
        rank = rng.randint(0, array.ndim)
        if not rank or not self.execute(
            f"m = {source}[{':, ' * rank}{'0, ' * (array.ndim - rank)}] > {rng.randint(0, 8)}"
        ):
            return
        other = f"np.broadcast_to(np.asarray({self.operand(array.shape)}), {array.shape})[m]"
        rows = rng.choice(
            [f"{source}[m]", f"({source}[m] * 2 + {other})", f"np.maximum({other}, {source}[m])"]
        )
        is_exact = array.dtype.kind != "f" and self.value(other).dtype.kind != "f"
        kind = rng.random()
        if kind < 0.3:
            self.define(f"{rows}.copy()")
        elif kind < 0.5:
            self.define(f"{rows}.{rng.choice(['max()', 'any(axis=0)', *['sum()', 'sum(0)'] * is_exact])}")
        elif is_exact or array.dtype.kind == "f":
            self.execute(f"{source}[m] {rng.choice(['=', '+='])} {rows}")

    def moving(self, name, length):
        """Part of a line of the array, in a place that follows from k."""
        rng, shape = self.rng, self.value(name).shape
        along = rng.choice([axis for axis, extent in enumerate(shape) if extent >= length])
        places = [
            f"({rng.randint(0, 3)} + {rng.choice(['k', 'k', '-k', '4 * k', 'k // 2', '0'])}) % {extent}"
            for extent in (*shape[:along], shape[along] - length + 1, *shape[along + 1 :])
        ]
        places[along] = f"{places[along]} : {places[along]} + {length}"
        return f"{name}[{', '.join(places)}]"

    def loop(self):
        """The same statements on views that move."""
        rng, names = self.rng, [self.pick(), self.pick()]
        length = min(max(self.value(name).shape, default=0) for name in names)
        if not length:
            return
        length = rng.choice([length, rng.randint(1, length)])
        body = []
        for _ in range(rng.randint(1, 3)):
            target, a, b = (self.moving(rng.choice(names), length) for _ in range(3))
            value = rng.choice(
                [
                    *[f"{a} > {b}", f"np.where({a} > 3, {b}, {target}) < 5", f"{a}.max(keepdims=True) > {b}"],
                    *[f"np.sort({a}[::-1]) > {b}", f"np.maximum.accumulate({a}) > {b}"],
                ]
            )
            writes = [f"{target} += {value}", f"{target} = ({value}) + {target}"]
            body.append(rng.choice([*writes * 2, f"{target}[::{rng.choice([1, -1])}][[-1]] = ({value})[:1]"]))
        every = rng.choice([1, 1, 2, 99])
        for k in range(rng.randint(4, 9)):
            for line in (f"k = {k}", *body):
                self.execute(line)
            if k % every == 0:
                self.lines.append("idle()")
                gpuarray.idle()

    def integers(self):
        """A view of an ordinary array. The bytes of floats would show NaNs' payloads and the signs of zeros."""
        names = [name for name in self.names if self.value(name).dtype.kind in "iu"]
        data = f"host.random.default_rng({self.rng.randrange(999)}).integers(0, 9, {self.shape}, 'int32')"
        return self.view(self.rng.choice(names[-4:]) if names else self.define(f"np.array({data})"))

    def reinterpret(self):
        """Some of an array's bytes as another dtype: misaligned, host-only, or aligned and so ordinary."""
        rng, source = self.rng, self.integers()
        kind = rng.choice(["misaligned", "misaligned", "host-only", "aligned"])
        floats = ["float32", "float64"] * (kind == "misaligned")
        dtype = rng.choice(OF_ANY_BYTES if kind == "host-only" else WIDE_INTEGERS + floats)
        array, size = self.value(source), numpy.dtype(dtype).itemsize
        # The source may itself start anywhere in its memory, which NumPy aligns for every dtype.
        address = array.ravel("K").ctypes.data if kind != "host-only" else 0
        skew = {"aligned": 0, "misaligned": rng.randrange(1, size), "host-only": rng.choice([0, 0, 1])}[kind]
        start = (skew - address) % size + size * rng.choice([0, 0, 1, 3])
        if (most := (array.nbytes - start) // size) < 1:
            return
        count = rng.choice([most, min(most, array.size), rng.randint(1, most)])
        text = f"{source}.ravel('K').view('uint8')[{start}:{start + count * size}].view({dtype!r})"
        text += rng.choice(["", f".reshape(-1, {math.gcd(count, self.shape[-1])})"])
        self.define(text, self.names if kind == "aligned" else self.host_only)

    def convert(self):
        source, dtype = self.integers(), self.rng.choice(HOST_ONLY)
        data = f"host.arange({math.prod(self.shape)}).reshape({self.shape}) % 7"
        choices = [f"{source}.astype({dtype!r})", f"np.array(({data}).astype({dtype!r}))"]
        self.define(self.rng.choice(choices), self.host_only)

    def host_view(self):
        name = self.rng.choice(self.host_only[-3:])
        has_fields = self.value(name).dtype.names and self.rng.random() < 0.7
        return self.view(f"{name}['{self.rng.choice('xy')}']" if has_fields else name)

    def host_operand(self, shape, prefer):
        operand = self.operand(shape, prefer)
        return "2" if numpy.asarray(self.value(operand)).dtype.kind == "f" else operand

    def host_alias(self):
        self.define(self.host_view(), self.host_only)

    def host_compute(self):
        rng, first = self.rng, self.host_view()
        other = self.host_operand(self.value(first).shape, first)
        casts = [f"{first}.astype('int64')"] * 2 * (self.value(first).dtype.kind != "f")
        choices = [
            *[f"({first} {rng.choice(['+', '-', '<', '=='])} {other})", f"({other} + {first})", *casts],
            *[f"np.where({first} == np.flip({first}), 1, {other})", f"np.concatenate([{first}, {first}])"],
            *[f"np.sort({first}, stable=True)", f"{first}.argmax(keepdims=True)", f"np.roll({first}, 1)"],
            *[f"{first}.copy()", f"{first}[{first} != np.flip({first})]"],
        ]
        name = self.define(rng.choice(choices), self.host_only)
        # A new array of numbers is ordinary, whatever it came from.
        if name and (dtype := self.value(name).dtype).isnative and dtype.name in DTYPES:
            self.names.append(self.host_only.pop())

    def host_write(self):
        """To such an array, or from one to an ordinary array, which may have the same bytes."""
        rng, first = self.rng, self.host_view()
        if rng.random() < 0.6:
            target, value = first, self.host_operand(self.value(first).shape, first)
        else:
            target = self.integers()
            value = self.host_operand(self.value(target).shape, first)
        # NumPy's assignment misses some overlaps in one dimension.
        settled = f"np.copy({value})" if self.value(target).ndim < 2 else value
        choices = [
            *[f"{target}[...] = {settled}", f"{target}[...] {rng.choice('+-')}= {value}"] * 2,
            *[f"np.add({target}, {value}, out={target})", f"np.copyto({target}, {settled})"],
            *[
                f"{target}[{target} == np.flip({target})] = 1",
                f"{first}.sort(stable=True)",
                f"{first}.fill(3)",
            ],
        ]
        self.execute(rng.choice(choices))

    def host_index(self):
        rng, index, source = self.rng, self.host_view(), self.integers()
        array, places = self.value(source), self.value(index)
        if places.dtype.kind not in "iu" or not array.ndim or places.size * array[0].size > 70_000:
            return
        self.execute(f"{index}[...] %= {min(len(array), 100)}")
        if rng.random() < 0.5:
            self.define(rng.choice([f"{source}[{index}]", f"np.take({source}, {index}, 0)"]))
        elif not numpy.may_share_memory(array, places):
            self.execute(rng.choice([f"{source}[{index}] = 5", f"np.add.at({source}, {index}, 1)"]))

    def host_read(self):
        self.check(self.host_view())

    def host_delete(self):
        self.execute(f"del {self.host_only.pop(self.rng.randrange(len(self.host_only)))}")

    def host_step(self):
        """Work that is NumPy's at every size. No other step may fall back, even on the same bytes."""
        makers = [self.reinterpret, self.reinterpret, self.convert]
        users = [self.host_alias, self.host_compute, self.host_write, self.host_index]
        users += [self.host_compute, self.host_write, self.host_write, self.host_read, self.host_delete]
        with gpuarray.settings(fallback="allow"):
            for _ in range(self.rng.randint(1, 3)):
                self.rng.choice(makers + users * bool(self.host_only))()

    def delete(self):
        for _ in range(self.rng.randint(1, 3)):
            if len(self.names) > 2:
                self.execute(f"del {self.names.pop(self.rng.randrange(len(self.names)))}")

    def read(self):
        name = self.pick()
        element = f"{name}[{tuple(self.rng.randrange(extent) for extent in self.value(name).shape)}]"
        self.check(self.rng.choice([self.view(name), element, f"{name}.max()"]))

    def run(self, length, host_only):
        actions = [self.create, self.compute, self.alias, self.reduce, self.join, self.call]
        actions += [self.write, self.select, self.loop, self.delete, self.read, gpuarray.synchronize]
        weights = [1, 8, 2, 2.5, 1, 0.8, 8, 1.5, 0.7, 4, 1, 0.2]
        self.create()
        self.create()
        for action in self.rng.choices([*actions, self.host_step], [*weights, 20 * host_only], k=length):
            if action is gpuarray.synchronize:
                self.lines.append("synchronize()")
            action()
        names = self.names + self.host_only
        for name in self.rng.sample(names, len(names)):
            self.check(name)


def run_program(rng, fusion=True, length=25, threads=0, host_only=False, near_min_size=False):
    limits = rng.sample(TIGHT_LIMITS, rng.randint(0, len(TIGHT_LIMITS)))
    min_size = rng.choice([0, 0, 0, 30, 300])
    shape = tuple(rng.choice(SIDES) for _ in range(rng.choice([1, 2, 2, 2, 3])))
    if near_min_size:
        shape, min_size = rng.choice(
            [
                *((shape, math.prod(shape) + k) for k in (-1, 0, 1)),
                (rng.choice(NEAR_DEFAULT), DEFAULT_MIN_SIZE),
            ]
        )
    device = gpuarray.default_device()
    if rng.random() < 0.5:
        limits += EARLY_STARTS
    if rng.random() < 0.1:
        limits.append((device.stream, "submission_work", 5000))
    if rng.random() < 0.1 and device.capabilities.int64 and device.capabilities.addresses:
        limits.append(WIDE_INDICES)
    disabled = gpuarray.settings.disable | (set() if fusion else {"fusion"})
    with contextlib.ExitStack() as stack:
        stack.enter_context(gpuarray.settings(disable=disabled, min_size=min_size, fallback="raise"))
        stack.enter_context(numpy.errstate(all="ignore"))
        stack.enter_context(guarded(device, 16 if host_only else 4))  # for `add.at`
        for limit in limits:
            stack.enter_context(mock.patch.object(*limit))
        program = Program(rng, [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(threads)], shape)
        try:
            program.run(length, host_only)
        except Exception as error:
            error.add_note(
                f"min_size={min_size}, {[limit[1] for limit in limits]}\n" + "\n".join(program.lines)
            )
            raise


if __name__ == "__main__":
    import traceback
    import warnings

    warnings.filterwarnings("error", "gpuarray ran some work in smaller pieces")
    first, count, *steps = map(int, sys.argv[1:])
    failed = []
    for seed in range(first, first + count):
        try:
            run_program(
                random.Random(seed),
                seed % 10 > 0,
                *steps,
                threads=3 * (seed % 4 == 0),
                host_only=seed % 3 == 0,
                near_min_size=seed % 5 == 1,
            )
        except Exception:
            failed.append(seed)
            print(f"seed {seed}:", traceback.format_exc(limit=-4), flush=True)
    sys.exit(f"{len(failed)} of {count} failed: {failed}" if failed else print(f"{count} programs agree"))
