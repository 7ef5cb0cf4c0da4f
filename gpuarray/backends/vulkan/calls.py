"""Raw Vulkan calls. The package's own wrappers cost several times as much, so they are not used."""

import functools
import re
from collections.abc import Callable
from typing import Any

from ..interface import DeviceError, NoDriverError

try:
    from vulkan import ffi, lib
except OSError as error:
    raise NoDriverError("the Vulkan loader is not installed") from error

NULL = ffi.NULL

_OUT_OF_MEMORY = (
    lib.VK_ERROR_OUT_OF_HOST_MEMORY,
    lib.VK_ERROR_OUT_OF_DEVICE_MEMORY,
    lib.VK_ERROR_TOO_MANY_OBJECTS,
)


def check(result: int) -> None:
    if result < 0:
        name = ffi.string(ffi.cast("VkResult", result))
        raise (MemoryError if result in _OUT_OF_MEMORY else DeviceError)(f"Vulkan reported {name}")


@functools.cache
def _structure_type(name: str) -> int:
    words = re.findall(r"[A-Z][a-z]+|\d(?=Features|Properties|\d|$)", name)
    return getattr(lib, "VK_STRUCTURE_TYPE_" + "_".join(words).upper())


def new(name: str, **fields: Any) -> Any:
    """A pointer to a `Vk<name>` with its sType set. The caller keeps alive what the fields point to."""
    return ffi.new(f"Vk{name} *", {"sType": _structure_type(name), **fields})


def array(name: str, items: Any) -> Any:
    return ffi.new(f"{name}[]", items)


def create(kind: str, device: Any, **fields: Any) -> Any:
    """Call `vkCreate<kind>` with a `Vk<kind>CreateInfo` of these fields."""
    handle = ffi.new(f"Vk{kind} *")
    check(getattr(lib, f"vkCreate{kind}")(device, new(f"{kind}CreateInfo", **fields), NULL, handle))
    return handle[0]


def listing(function: Callable[..., int | None], kind: str, *args: Any) -> Any:
    """Run one of Vulkan's ask-the-count-then-fill queries."""
    count = ffi.new("uint32_t *")
    check(function(*args, count, NULL) or 0)
    items = array(kind, count[0])
    check(function(*args, count, items) or 0)
    return items


def extensions(function: Callable[..., int], *args: Any) -> set[bytes]:
    found = listing(function, "VkExtensionProperties", *args, NULL)
    return {ffi.string(extension.extensionName) for extension in found}
