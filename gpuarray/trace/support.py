"""What a device's kernels can take."""

from ..runtime.devices import Device
from .dtypes import LeftToHost, NoWork, Unsupported, glsl_type
from .layout import MAX_ELEMENTS, MAX_WIDE_ELEMENTS, Layout

MISALIGNED = "a view is misaligned"


def max_elements(device: Device) -> int:
    """In a storage or a view. Beyond `MAX_ELEMENTS`, only fused kernels take them."""
    found = device.capabilities
    return MAX_WIDE_ELEMENTS if found and found.int64 and found.addresses else MAX_ELEMENTS


def holds(device: Device, layout: Layout) -> bool:
    """Whether a storage of this layout can be on the device."""
    return layout.type is not None and device.adapter is not None and layout.size <= max_elements(device)


def require(device: Device, *functions: str) -> None:
    """Refuse an operation unless the device's shader library has these functions."""
    if device.adapter is None:
        raise Unsupported("the device is the CPU")
    for function in functions:
        if function not in device.stream.shaders.library:
            raise Unsupported(f"{device} has no {function}")


def checked(device: Device, layout: Layout) -> Layout:
    """The layout, if kernels can take it."""
    if layout.size == 0:
        raise NoWork("the array is empty")
    glsl_type(layout.dtype)
    if layout.size > max_elements(device):
        raise Unsupported(
            f"kernels cannot index an array of shape {layout.shape} and strides {layout.strides}"
        )
    if layout.type is None:
        raise LeftToHost(MISALIGNED)
    require(device, f"from_bits_{layout.type}")
    return layout


def checked_result(device: Device, layout: Layout) -> Layout:
    if device.adapter and layout.nbytes > (total := device.stream.memory.total):
        raise MemoryError(
            f"cannot allocate {layout.nbytes:,} bytes for shape {layout.shape}: {device} has {total:,}"
        )
    return checked(device, layout)
