"""`python -m gpuarray`."""

import argparse
import sys
import warnings

from .backends.interface import DeviceError
from .runtime.devices import DRIVER_ADVICE, Device, default_device, devices


def _describe(device: Device) -> str:
    capabilities = device.capabilities
    if capabilities is None:
        return f"{device.name:10} {device.product}"
    wide = ", ".join(
        f"{name} in {'hardware' if getattr(capabilities, name) else 'software'}"
        for name in ("float64", "int64")
    )
    memory = f"{capabilities.memory_bytes / 2**30:.1f} GiB"
    return f"{device.name:10} {device.product} ({device.kind}; {memory}; {wide})"


def info() -> int:
    found = devices()
    print(*map(_describe, found), sep="\n")
    if all(device.kind in ("software", "cpu") for device in found):
        print(f"\nNo GPU was found. To use one, {DRIVER_ADVICE}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            print(f"\nThe default device is {default_device()}.")
    except (DeviceError, ValueError) as error:
        print(f"\n{error}", file=sys.stderr)
        return 1
    return 0


def main() -> int:
    parser = argparse.ArgumentParser("python -m gpuarray", description="NumPy on any Vulkan GPU.")
    parser.add_argument("--info", action="store_true", required=True, help="list the devices")
    parser.parse_args()
    return info()


if __name__ == "__main__":
    sys.exit(main())
