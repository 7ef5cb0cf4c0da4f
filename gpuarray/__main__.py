"""`python -m gpuarray`."""

import argparse
import os
import sys
import warnings

from .backends.interface import DeviceError
from .interop.loading import include
from .runtime.compiled import obstacle
from .runtime.devices import DRIVER_ADVICE, Device, default_device, devices
from .tools.scripts import run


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
    print(
        "\nThe hot path is compiled." if obstacle is None else f"\nThe hot path is not compiled: {obstacle}."
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            print(f"\nThe default device is {default_device()}.")
    except (DeviceError, ValueError) as error:
        print(f"\n{error}", file=sys.stderr)
        return 1
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m gpuarray",
        usage="%(prog)s [--profile | --check] [--include package] (script | -m module) [arguments]\n"
        "       %(prog)s --info",
        description="Run a Python program unchanged, with its NumPy on any Vulkan GPU.",
        allow_abbrev=False,
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--info", action="store_true", help="list the devices")
    modes.add_argument(
        "--profile", action="store_true", help="report device time, fusion, transfers and fallbacks, by line"
    )
    modes.add_argument(
        "--check", action="store_true", help="also run NumPy, and report the first line that differs"
    )
    parser.add_argument(
        "--include",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="an installed package to mark too",
    )
    parser.add_argument("-m", action="store_true", help="the program is a module")
    # All from the first word that is no option is the program's, whatever it looks like.
    words = sys.argv[1:]
    start = next(
        (k for k, word in enumerate(words) if word[:1] != "-" and ["", *words][k] != "--include"), len(words)
    )
    options, program = parser.parse_args(words[:start]), words[start:]
    if options.info:
        return parser.error("--info takes no program") if program else info()
    if not program:
        parser.error("name a script, or a module with -m")
    if not options.m and not os.path.exists(program[0]):
        parser.error(f"can't open file {program[0]!r}: no such file or directory")
    try:
        include(*options.include)
    except ValueError as error:
        parser.error(str(error))
    return run(program[0], program[1:], options.m, options.profile, options.check)


if __name__ == "__main__":
    sys.exit(main())
