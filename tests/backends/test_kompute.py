"""What is particular to Kompute. The rest of the suite runs on it too."""

import os
import struct

import numpy
import pytest
from backends.test_queue import read, step, stepped
from numpy.testing import assert_array_equal
from support.processes import output_of, run_process

import gpuarray
from gpuarray.backends.kompute import INSTALL_COMMAND
from gpuarray.runtime.devices import get_device
from gpuarray.runtime.memory import size_class
from gpuarray.runtime.stream import Data, Program

pytestmark = pytest.mark.one_backend
# Blocks this large have a slab each.
LARGE = 2 << 20
WORDS = numpy.arange(100, dtype=numpy.uint32)


class Counting:
    """Stands in for Kompute's manager, and counts what is asked of it."""

    def __init__(self, manager):
        self.manager, self.calls = manager, []

    def __getattr__(self, name):
        self.calls.append(name)
        return getattr(self.manager, name)


@pytest.fixture
def stream():
    return get_device("kompute").stream


def large_blocks(stream, count):
    blocks = [stream.memory.allocate(LARGE) for _ in range(count)]
    stream.backend.upload(blocks[0].slab, 0, WORDS.view(numpy.uint8))
    return blocks


def test_it_is_a_minimal_device_made_of_tensors(stream):
    import kp

    offered = stream.capabilities
    assert not any(
        (offered.float64, offered.int64, offered.narrow_storage, offered.addresses, offered.subgroup_size)
    )
    block = stream.memory.allocate(LARGE)
    assert block.slab.tensor.tensor_type() == kp.TensorTypes.storage
    assert (4 * len(block.slab.tensor), block.address) == (block.slab.nbytes, 0)


def test_a_warm_loop_makes_nothing_new(stream, monkeypatch):
    blocks, words = large_blocks(stream, 3), WORDS
    program = Program(stream, [step(100, 0, 1, Data(0))], 2)
    manager = Counting(stream.backend._manager)
    for owner in (stream.backend, stream.backend._queue):
        monkeypatch.setattr(owner, "_manager", manager)
    for turn in range(30):
        program.run([blocks[turn % 3], blocks[(turn + 1) % 3]], struct.pack("<I", turn))
        words = stepped(words, turn)
        assert_array_equal(read(stream, blocks[(turn + 1) % 3], 100), words)
        if turn == 2:
            assert "algorithm" in manager.calls
            manager.calls.clear()
    assert manager.calls == []


def test_its_caches_are_bounded(stream, monkeypatch):
    monkeypatch.setattr("gpuarray.backends.kompute.backend.MAX_CACHED_DISPATCHES", 6)
    blocks, words = large_blocks(stream, 8), WORDS
    program = Program(stream, [step(100, 0, 1, 5)], 2)
    for turn in range(16):
        program.run([blocks[turn % 8], blocks[(turn + 1) % 8]])
        words = stepped(words, 5)
    assert_array_equal(read(stream, blocks[0], 100), words)
    stream.backend.wait()
    backend = stream.backend
    assert len(backend._bound) == 3
    assert sum(key.spirv is not backend._copy_kernel for key in backend._algorithms) == 3


def test_a_freed_slab_is_let_go(stream):
    program = Program(stream, [step(100, 0, 1, 5)], 2)
    for _ in range(2):
        blocks = large_blocks(stream, 2)
        program.run(blocks)
        assert_array_equal(read(stream, blocks[1], 100), stepped(WORDS, 5))
        slabs = {block.slab for block in blocks}
        del blocks
        stream.memory.trim(0)
        assert [len(slab.tensor) for slab in slabs] == [0, 0]
        assert not any(slabs.intersection(key.slabs) for key in stream.backend._algorithms)
        assert not any(slabs.intersection(key) for key in stream.backend._bound)


def test_too_large_an_array_names_the_limit_and_the_way_out(stream):
    limit = stream.capabilities.max_slab_bytes
    with pytest.raises(MemoryError, match=f"at most {limit:,} bytes.*GPUARRAY_DEVICE=vulkan"):
        stream.memory.allocate(size_class(limit + 1))


def test_an_allocation_that_would_fail_never_reaches_kompute(stream, monkeypatch):
    from gpuarray.backends.vulkan import memory

    class Full(Counting):
        def vkAllocateMemory(self, *arguments):
            return self.VK_ERROR_OUT_OF_DEVICE_MEMORY

    manager = Counting(stream.backend._manager)
    monkeypatch.setattr(stream.backend, "_manager", manager)
    monkeypatch.setattr(memory, "lib", Full(memory.lib))
    with pytest.raises(MemoryError, match="VK_ERROR_OUT_OF_DEVICE_MEMORY"):
        stream.backend.allocate(LARGE, False)
    assert manager.calls == []


def test_logging_is_left_as_it_was():
    source = """
        import logging
        from gpuarray.runtime.devices import get_device
        get_device("kompute").stream
        print(logging.root.handlers, logging.root.level)
    """
    assert output_of(source) == "[] 30"


@pytest.mark.parametrize("stand_in", ["None", "types.SimpleNamespace(__version__='0.8.0')"])
def test_without_the_right_kp_the_error_has_the_command(stand_in):
    source = f"""
        import sys, types
        sys.modules["kp"] = {stand_in}
        from gpuarray.runtime.devices import *
        assert not any("kompute" in device.name for device in devices())
        try:
            get_device("kompute")
        except DeviceError as error:
            print(error)
    """
    assert INSTALL_COMMAND in output_of(source)


def test_the_installer_names_what_is_missing(tmp_path):
    result = run_process(*INSTALL_COMMAND.split()[1:], "--rebuild", PATH=tmp_path, CXX="c++")
    assert result.returncode == 1
    assert "apt install cmake make g++ libvulkan-dev libfmt-dev" in result.stderr


def test_validation_fails_without_our_barrier(tmp_path):
    (tmp_path / "test_barrier.py").write_text(
        """
from backends.test_queue import test_dependent_launches_and_replays as dependent
from gpuarray.runtime.devices import get_device

def test_with():
    dependent(get_device("kompute").stream, 1000)

def test_without(monkeypatch):
    monkeypatch.setattr("gpuarray.backends.kompute.backend.dispatch_barrier", lambda commands: None)
    dependent(get_device("kompute").stream, 1000)
"""
    )
    result = run_process(
        "-m", "pytest", "-v", "-p", "support.validation", "-c", os.devnull, "--rootdir", tmp_path, tmp_path
    )
    assert "test_with PASSED" in result.stdout and "test_without FAILED" in result.stdout
    assert "SYNC-HAZARD" in result.stdout


def test_arrays_move_between_back_ends_and_do_not_mix():
    host = numpy.arange(30, dtype="int32").reshape(5, 6)
    a = gpuarray.asarray(host, device="vulkan") + 1
    b = a.T.to_device("kompute")
    a += 1
    assert (a.device, b.device) == ("vulkan:0", "kompute:0")
    assert b.tolist() == (host.T + 1).tolist()
    assert (b.to_device("vulkan").T - a).tolist() == [[-1] * 6] * 5
    for mixed in (lambda: a + b.T, lambda: a @ b, lambda: a.__setitem__(..., b.T), lambda: a[b.T > 9]):
        with pytest.raises(ValueError, match=r"is on kompute:0, but an earlier one is on vulkan:0"):
            mixed()
    assert a.tolist() == (host + 2).tolist()
