"""The default back end: the `vulkan` package's raw calls, with buffer addresses and all useful features."""

from .adapters import adapters
from .backend import VulkanBackend as Backend

__all__ = ["Backend", "adapters"]
