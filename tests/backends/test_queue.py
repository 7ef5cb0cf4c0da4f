"""The back-end contract, on the default device: transfers, ordering and replay."""

import struct

import numpy
import pytest
from numpy.testing import assert_array_equal
from support.shaders import run_kernel

from gpuarray.backends.interface import MAX_PARAMETER_WORDS
from gpuarray.backends.queue import MAX_IN_FLIGHT
from gpuarray.backends.transfers import CHUNK_BYTES
from gpuarray.runtime.devices import get_device
from gpuarray.runtime.memory import READBACK, size_class
from gpuarray.runtime.stream import Data, Launch, Program, grid

# Each element comes from the far end of the input, so a missing barrier shows.
STEP = """layout(local_size_x = 256) in;
void main() {
    uint i = group_index() * 256u + gl_LocalInvocationID.x, n = parameter(0);
    if (i < n) store32(1, i, load32(0, n - 1u - i) * 3u + parameter(1));
}"""


def step(n, source, target, added):
    return Launch(STEP, grid(-(-n // 256)), (source, target), (n, added))


def stepped(words, added):
    return words[::-1] * numpy.uint32(3) + numpy.uint32(added)


def read(stream, block, count, offset=0, dtype=numpy.uint32):
    out = numpy.empty(count, dtype)
    stream.download(block, offset, out.view(numpy.uint8))
    return out


def random_bytes(count):
    return numpy.frombuffer(numpy.random.default_rng(count).bytes(count), numpy.uint8)


@pytest.fixture
def stream():
    return get_device().stream


def test_odd_sizes_and_offsets(stream):
    # All are uploaded before any is read, so a copy that overran would damage a neighbour.
    arrays = [random_bytes(size) for size in (*range(70), 255, 256, 257, 4093, 4096, 65537, (1 << 20) + 3)]
    blocks = [stream.upload(array) for array in arrays]
    for array, block in zip(arrays, blocks, strict=True):
        for start in {0, *(k for k in (1, 3, 4, 15, 17, len(array) - 1) if 0 < k < len(array))}:
            assert_array_equal(read(stream, block, len(array) - start, start, numpy.uint8), array[start:])


def test_transfers_across_chunks(stream):
    small, large = random_bytes(1001), random_bytes(2 * CHUNK_BYTES + 12345)
    before, block, after = stream.upload(small), stream.upload(large), stream.upload(small[::-1].copy())
    for start, count in ((0, len(large)), (7, CHUNK_BYTES), (CHUNK_BYTES - 3, 9)):
        assert numpy.array_equal(read(stream, block, count, start, numpy.uint8), large[start : start + count])
    assert_array_equal(read(stream, before, 1001, dtype=numpy.uint8), small)
    assert_array_equal(read(stream, after, 1001, dtype=numpy.uint8), small[::-1])


def test_an_upload_spares_the_words_around_it(stream):
    expected = random_bytes(1024).copy()
    block = stream.upload(expected)
    expected[256:276] = 7
    stream.backend.upload(block.slab, block.offset + 256, expected[256:276])
    assert_array_equal(read(stream, block, 1024, dtype=numpy.uint8), expected)


def test_the_source_is_free_after_an_upload(stream):
    data = numpy.full(100, 5, numpy.uint8)
    block = stream.upload(data)
    data[:] = 6
    assert_array_equal(read(stream, block, 100, dtype=numpy.uint8), 5)


@pytest.mark.parametrize("n", [1000, 300_000], ids=["one slab", "two slabs"])
def test_dependent_launches_and_replays(stream, n):
    words = numpy.arange(n, dtype=numpy.uint32)
    blocks = [stream.upload(words.view(numpy.uint8)) for _ in range(2)]
    program = Program(stream, [step(n, k % 2, 1 - k % 2, Data(k)) for k in range(3)], 2)
    # More replays than may be in flight, each with its own parameters, and none waited for.
    for turn in range(MAX_IN_FLIGHT + 9 if n < 10_000 else 6):
        added = (turn, turn * 7, 1)
        program.run(blocks, struct.pack("<3I", *added))
        blocks.reverse()
        for value in added:
            words = stepped(words, value)
    assert_array_equal(read(stream, blocks[0], n), words)
    assert stream.backend.idle()


def test_a_block_is_reused_while_its_reader_is_queued(stream):
    program = Program(stream, [step(64, 0, 1, 0)], 2)
    inputs = [numpy.arange(64, dtype=numpy.uint32) + k for k in range(MAX_IN_FLIGHT + 9)]
    results = [stream.memory.allocate(256) for _ in inputs]
    for words, result in zip(inputs, results, strict=True):
        program.run([stream.upload(words.view(numpy.uint8)), result])
    for words, result in zip(inputs, results, strict=True):
        assert_array_equal(read(stream, result, 64), stepped(words, 0))


def test_a_program_may_be_dropped_while_queued(stream):
    words = numpy.arange(500, dtype=numpy.uint32)
    blocks = [stream.upload(words.view(numpy.uint8)) for _ in range(2)]
    for turn in range(100):
        Program(stream, [step(500, turn % 2, 1 - turn % 2, turn)], 2).run(blocks)
        words = stepped(words, turn)
    assert_array_equal(read(stream, blocks[0], 500), words)


def test_readback_shifts_and_empty_grids(stream):
    words = numpy.arange(64, dtype=numpy.uint32)
    source, result = stream.upload(words.view(numpy.uint8)), stream.memory.allocate(READBACK)
    nothing = Launch(STEP, (0, 1, 1), (0, 1), (8, 99))
    Program(stream, [step(8, 0, 1, 1), nothing], 2).run([source, result], shifts=[(0, 48), (1, 16)])
    assert_array_equal(read(stream, result, 8, 16), stepped(words[12:20], 1))


def test_many_launches_with_the_most_parameters(stream):
    count, launches = MAX_PARAMETER_WORDS - 3, 70
    kernel = f"""layout(local_size_x = 1) in;
    void main() {{ store32(0, parameter(0), parameter({count - 1}) + parameter(parameter(0) + 1u)); }}"""
    block = stream.memory.allocate(size_class(4 * launches))
    Program(stream, [Launch(kernel, (1, 1, 1), (0,), range(k, k + count)) for k in range(launches)], 1).run(
        [block]
    )
    assert_array_equal(read(stream, block, launches), 3 * numpy.arange(launches) + count)


def test_the_most_buffers():
    device = get_device()
    count = device.capabilities.max_buffers
    total = " + ".join(f"load32({k}, 0u)" for k in range(count))
    kernel = f"""layout(local_size_x = 256) in;
    void main() {{ if (gl_LocalInvocationID.x == 0u) store32(0, 0u, {total}); }}"""
    results = run_kernel(device, kernel, [numpy.uint32([k * k]) for k in range(count)], 1)
    assert results[0] == sum(k * k for k in range(count))


def test_every_width_of_access():
    kernel = """layout(local_size_x = 256) in;
    #define SOURCE 0
    void main() {
        uint i = gl_LocalInvocationID.x;
        if (i % 3u != 0u) {
            store8(1, i, load8(SOURCE, 255u - i));
            store16(2, i, load16(SOURCE, 255u - i));
            store32(3, i, load32(SOURCE, 255u - i));
            store64(4, i, load64(SOURCE, 255u - i));
            store128(5, i, load128(SOURCE, 255u - i));
        }
        atomicAdd(word_at(6, 1u), i);
    }"""
    source, widths = random_bytes(4096), (1, 2, 4, 8, 16)
    targets = [numpy.full((256, width), 0xAB, numpy.uint8) for width in widths]
    _, *results, counter = run_kernel(
        get_device(), kernel, [source, *targets, numpy.zeros(2, numpy.uint32)], 256
    )
    written = numpy.arange(256)[:, None] % 3 != 0
    for width, result in zip(widths, results, strict=True):
        assert_array_equal(result, numpy.where(written, source.reshape(-1, width)[255::-1], 0xAB))
    assert_array_equal(counter, [0, sum(range(256))])


def test_an_interrupted_wait_loses_no_upload(stream, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    data = random_bytes(999)
    block = stream.upload(data)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stream.backend._queue, "submit", interrupt)
        stream.backend.wait()
    assert_array_equal(read(stream, block, 999, dtype=numpy.uint8), data)
