"""Runs GLSL directly on a device, below the array layer."""

import numpy

from gpuarray.runtime.devices import Device, get_device
from gpuarray.runtime.settings import settings
from gpuarray.runtime.stream import Launch, Program, grid

_masked = {}


def masked_device(*features):
    """The default device, opened again without these features."""
    default = get_device()
    if (default, features) not in _masked:
        device = _masked[default, features] = Device(default.name, default.adapter)
        with settings(disable=settings.disable | set(features)):
            assert device.capabilities
    return _masked[default, features]


def run_kernel(device, kernel, arrays, invocations, parameters=()):
    """Run a kernel of 256-wide workgroups on copies of the arrays, and return them as it left them."""
    stream = device.stream
    results = [numpy.array(array, order="C") for array in arrays]
    blocks = [stream.upload(array.reshape(-1).view(numpy.uint8)) for array in results]
    launch = Launch(kernel, grid(-(-invocations // 256)), tuple(range(len(blocks))), parameters)
    Program(stream, [launch], len(blocks)).run(blocks)
    for block, array in zip(blocks, results, strict=True):
        stream.download(block, 0, array.reshape(-1).view(numpy.uint8))
    return results
