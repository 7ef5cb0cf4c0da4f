"""Imports `kp`, and describes its devices. It reports few limits, so they are read through Vulkan."""

import dataclasses
import functools
import logging
from typing import Any

from ..interface import ALIGNMENT, Adapter, DeviceError
from ..vulkan.adapters import describe, device_extensions, physical_devices, properties
from . import INSTALL_COMMAND, KP_VERSION

# Kompute asks for Vulkan 1.1, where float controls are an extension. They need no feature.
_FLOAT_CONTROLS = "VK_KHR_shader_float_controls"
# A tensor's size in bytes is a 32-bit number.
_MAX_TENSOR_BYTES = (1 << 32) - ALIGNMENT


@functools.cache
def load_kp() -> Any:
    # Its import calls logging.basicConfig(), which does nothing if the root logger has a handler.
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    try:
        import kp
    except ImportError as error:
        again = "" if isinstance(error, ModuleNotFoundError) else " --rebuild"
        raise DeviceError(
            f"kp cannot be imported ({error}); build it with `{INSTALL_COMMAND}{again}`"
        ) from None
    finally:
        logging.root.removeHandler(placeholder)
    if getattr(kp, "__version__", None) != KP_VERSION:
        raise DeviceError(
            f"the installed kp is not {KP_VERSION}; build that with `{INSTALL_COMMAND} --rebuild`"
        )
    return kp


@functools.cache
def visible_devices() -> list[Any]:
    """The physical devices as Kompute numbers them: it does not ask to see MoltenVK and its like."""
    return [one for one in physical_devices() if b"VK_KHR_portability_subset" not in device_extensions(one)]


def _restrict(adapter: Adapter, physical: Any) -> Adapter:
    offered, basic = adapter.capabilities, properties(physical)
    limits = basic.limits
    bindings = min(
        limits.maxPerStageDescriptorStorageBuffers,
        limits.maxDescriptorSetStorageBuffers,
        limits.maxPerStageResources,
    )
    capabilities = dataclasses.replace(
        offered,
        float64=False,
        int64=False,
        narrow_storage=False,
        addresses=False,
        subgroup_size=0,
        matrix_units=False,
        spirv_version=(1, 3),
        max_buffers=min(offered.max_buffers, bindings - 1),  # the parameters take one
        max_slab_bytes=min(offered.max_slab_bytes, limits.maxStorageBufferRange, _MAX_TENSOR_BYTES),
    )
    if _FLOAT_CONTROLS.encode() not in device_extensions(physical):
        capabilities = dataclasses.replace(
            capabilities, preserves_specials=(), preserves_subnormals=(), rounds_to_even=()
        )
    return dataclasses.replace(adapter, capabilities=capabilities)


def adapters() -> list[Adapter]:
    load_kp()
    return [_restrict(found, one) for k, one in enumerate(visible_devices()) if (found := describe(k, one))]


def open_manager(adapter: Adapter) -> Any:
    manager = load_kp().Manager(adapter.index, [], [_FLOAT_CONTROLS])
    opened = manager.get_device_properties()["device_name"]
    if opened != adapter.product:
        raise DeviceError(f"Kompute opened {opened} when asked for {adapter.product}")
    return manager
