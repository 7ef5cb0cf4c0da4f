"""Stands between gpuarray and Vulkan, to count its objects and to make its calls fail."""

import contextlib
import re
import sys
from collections import Counter
from unittest import mock

from gpuarray.backends.vulkan.calls import NULL, lib

# The calls in use that return a VkResult.
FALLIBLE = re.compile(r"vk(Create|Allocate|Bind|Map|Begin|End|Queue|Reset|Wait|GetSemaphore|GetFence)")
LIFETIME = re.compile(r"vk(Create|Allocate|Destroy|Free)(?:Compute)?(\w+?)s?")


class Driver:
    def __init__(self):
        self.objects = Counter()
        self.calls = []  # the fallible ones, with repeats in a row listed once
        self.failing = ()  # their numbers
        self.error = lib.VK_ERROR_OUT_OF_DEVICE_MEMORY

    def __getattr__(self, name):
        found = getattr(lib, name)
        if not name.startswith("vk"):
            return found
        fallible, lifetime = FALLIBLE.match(name), LIFETIME.fullmatch(name)

        def call(*args):
            if fallible and self.calls[-1:] != [name]:
                self.calls.append(name)
                if len(self.calls) - 1 in self.failing:
                    self.calls.append("failed")
                    return self.error
            if lifetime and (fallible or args[1] != NULL):
                self.objects[lifetime[2]] += 1 if fallible else -1
            return found(*args)

        setattr(self, name, call)
        return call


@contextlib.contextmanager
def watched_driver():
    driver = Driver()
    with contextlib.ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("gpuarray.backends.") and hasattr(module, "lib"):
                stack.enter_context(mock.patch.object(module, "lib", driver))
        yield driver
