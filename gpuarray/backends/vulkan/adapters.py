"""Finds the physical devices, reads what they can do, and opens them."""

import functools
from typing import Any

from ..interface import Adapter, Capabilities, DeviceError, NoDriverError
from .calls import NULL, array, check, extensions, ffi, lib, listing, new

_VERSION = 1 << 22 | 2 << 12
_KINDS = ("other", "integrated", "discrete", "virtual", "software")
# By VkShaderFloatControlsIndependence: 32-bit only, all, none.
_INDEPENDENT_WIDTHS = ((32,), (32, 64), ())
_MATRICES = b"VK_KHR_cooperative_matrix"
_NVIDIA = 0x10DE


def _enabled(offered: set[bytes], *wanted: bytes) -> list[Any]:
    return [array("char", name) for name in wanted if name in offered]


@functools.cache
def physical_devices() -> list[Any]:
    # Without this extension the loader hides MoltenVK.
    names = _enabled(
        extensions(lib.vkEnumerateInstanceExtensionProperties), b"VK_KHR_portability_enumeration"
    )
    application, pointers = new("ApplicationInfo", apiVersion=_VERSION), array("char *", names)
    info = new(
        "InstanceCreateInfo",
        flags=lib.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if names else 0,
        pApplicationInfo=application,
        enabledExtensionCount=len(names),
        ppEnabledExtensionNames=pointers,
    )
    instance = ffi.new("VkInstance *")
    result = lib.vkCreateInstance(info, NULL, instance)
    if result == lib.VK_ERROR_INCOMPATIBLE_DRIVER:
        raise NoDriverError("no Vulkan driver is installed")
    check(result)
    # Mesa installs drivers for every GPU that it knows, and the loader fails when none finds its own.
    try:
        return list(listing(lib.vkEnumeratePhysicalDevices, "VkPhysicalDevice", instance[0]))
    except DeviceError as error:
        raise NoDriverError(f"no installed Vulkan driver found a device ({error})") from None


def memory_properties(physical: Any) -> Any:
    memory = ffi.new("VkPhysicalDeviceMemoryProperties *")
    lib.vkGetPhysicalDeviceMemoryProperties(physical, memory)
    return memory


def _features(physical: Any) -> tuple[Any, Any, Any]:
    v12 = new("PhysicalDeviceVulkan12Features")
    v11 = new("PhysicalDeviceVulkan11Features", pNext=v12)
    v10 = new("PhysicalDeviceFeatures2", pNext=v11)
    lib.vkGetPhysicalDeviceFeatures2(physical, v10)
    return v10, v11, v12


def properties(physical: Any) -> Any:
    basic = ffi.new("VkPhysicalDeviceProperties *")
    lib.vkGetPhysicalDeviceProperties(physical, basic)
    return basic


def device_extensions(physical: Any) -> set[bytes]:
    return extensions(lib.vkEnumerateDeviceExtensionProperties, physical)


def _matrix_features(enabled: int) -> Any:
    kind = lib.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR
    return ffi.new("VkPhysicalDeviceCooperativeMatrixFeaturesKHR *", (kind, NULL, enabled))


def _has_matrix_units(physical: Any) -> bool:
    """NVIDIA's only, which all take 16x16x16. Others claim the extension without units, or are slower."""
    if properties(physical).vendorID != _NVIDIA or _MATRICES not in device_extensions(physical):
        return False
    matrices = _matrix_features(0)
    v12 = new("PhysicalDeviceVulkan12Features", pNext=matrices)
    lib.vkGetPhysicalDeviceFeatures2(physical, new("PhysicalDeviceFeatures2", pNext=v12))
    return bool(matrices.cooperativeMatrix and v12.shaderFloat16 and v12.vulkanMemoryModel)


def describe(index: int, physical: Any) -> Adapter | None:
    """All that a device offers, or None if it lacks Vulkan 1.2 or workgroups of 256."""
    basic = properties(physical)
    limits = basic.limits
    width = min(limits.maxComputeWorkGroupSize[0], limits.maxComputeWorkGroupInvocations)
    if basic.apiVersion < _VERSION or width < 256:
        return None
    f10, f11, f12 = _features(physical)

    sizes = new("PhysicalDeviceSubgroupSizeControlProperties")
    reports_sizes = b"VK_EXT_subgroup_size_control" in device_extensions(physical)
    p12 = new("PhysicalDeviceVulkan12Properties", pNext=sizes if reports_sizes else NULL)
    p11 = new("PhysicalDeviceVulkan11Properties", pNext=p12)
    lib.vkGetPhysicalDeviceProperties2(physical, new("PhysicalDeviceProperties2", pNext=p11))
    shuffles = (
        p11.subgroupSupportedOperations & lib.VK_SUBGROUP_FEATURE_SHUFFLE_BIT
        and p11.subgroupSupportedOperations & lib.VK_SUBGROUP_FEATURE_BALLOT_BIT
        and p11.subgroupSupportedStages & lib.VK_SHADER_STAGE_COMPUTE_BIT
        and sizes.minSubgroupSize == sizes.maxSubgroupSize == p11.subgroupSize
    )

    def widths(control: str, independence: int) -> tuple[int, ...]:
        # Kernels do no 16-bit arithmetic, so a mode tied to that width's cannot be asked for.
        return tuple(w for w in _INDEPENDENT_WIDTHS[independence] if getattr(p12, f"shader{control}Float{w}"))

    memory = memory_properties(physical)
    heaps = memory.memoryHeaps[0 : memory.memoryHeapCount]
    capabilities = Capabilities(
        float64=bool(f10.features.shaderFloat64),
        int64=bool(f10.features.shaderInt64),
        narrow_storage=bool(f11.storageBuffer16BitAccess and f12.storageBuffer8BitAccess),
        addresses=bool(f12.bufferDeviceAddress),
        subgroup_size=p11.subgroupSize if shuffles else 0,
        preserves_specials=widths("SignedZeroInfNanPreserve", lib.VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL),
        preserves_subnormals=widths("DenormPreserve", p12.denormBehaviorIndependence),
        rounds_to_even=widths("RoundingModeRTE", p12.roundingModeIndependence),
        spirv_version=(1, 5),
        max_buffers=128,
        max_slab_bytes=p11.maxMemoryAllocationSize,
        max_shared_bytes=limits.maxComputeSharedMemorySize,
        memory_bytes=max(heap.size for heap in heaps if heap.flags & lib.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT),
        matrix_units=bool(shuffles) and p11.subgroupSize == 32 and _has_matrix_units(physical),
    )
    driver = f"{ffi.string(p12.driverName).decode()} {ffi.string(p12.driverInfo).decode()}"
    return Adapter(
        index, ffi.string(basic.deviceName).decode(), _KINDS[basic.deviceType], driver, capabilities
    )


def adapters() -> list[Adapter]:
    """The devices that have buffer addresses too."""
    described = [describe(*item) for item in enumerate(physical_devices())]
    return [adapter for adapter in described if adapter and adapter.capabilities.addresses]


def open_device(physical: Any, capabilities: Capabilities) -> tuple[Any, int]:
    """A logical device with the features that kernels use, and the family of its one queue."""
    families = listing(lib.vkGetPhysicalDeviceQueueFamilyProperties, "VkQueueFamilyProperties", physical)
    # A queue that cannot draw has less to wait for: on an H200, 2 to 7 µs less for each submission.
    computing = [k for k, found in enumerate(families) if found.queueFlags & lib.VK_QUEUE_COMPUTE_BIT]
    family = min(computing, key=lambda k: families[k].queueFlags & lib.VK_QUEUE_GRAPHICS_BIT)
    _, f11, f12 = _features(physical)
    units, matrices = _has_matrix_units(physical), _matrix_features(1)
    v12 = new(
        "PhysicalDeviceVulkan12Features",
        pNext=matrices if units else NULL,
        shaderFloat16=units,
        vulkanMemoryModel=units,
        bufferDeviceAddress=1,
        timelineSemaphore=1,
        storageBuffer8BitAccess=f12.storageBuffer8BitAccess,
    )
    v11 = new(
        "PhysicalDeviceVulkan11Features", pNext=v12, storageBuffer16BitAccess=f11.storageBuffer16BitAccess
    )
    # Left off where they are masked, so that the validation layer reports any use.
    wide = {"shaderFloat64": capabilities.float64, "shaderInt64": capabilities.int64}
    v10 = new("PhysicalDeviceFeatures2", pNext=v11, features=wide)
    priority = array("float", [1.0])
    queue = new("DeviceQueueCreateInfo", queueFamilyIndex=family, queueCount=1, pQueuePriorities=priority)
    names = _enabled(device_extensions(physical), b"VK_KHR_portability_subset", *[_MATRICES] * units)
    pointers = array("char *", names)
    info = new(
        "DeviceCreateInfo",
        pNext=v10,
        queueCreateInfoCount=1,
        pQueueCreateInfos=queue,
        enabledExtensionCount=len(names),
        ppEnabledExtensionNames=pointers,
    )
    device = ffi.new("VkDevice *")
    check(lib.vkCreateDevice(physical, info, NULL, device))
    return device[0], family
