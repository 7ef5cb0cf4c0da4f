"""Per-device counters."""

from dataclasses import dataclass


@dataclass(slots=True)
class Stats:
    operations: int = 0  # recorded for the device, before fusion
    launches: int = 0
    gemms: int = 0  # matrix-matrix products
    uploads: int = 0
    downloads: int = 0
    upload_bytes: int = 0
    download_bytes: int = 0
    host_calls: int = 0  # operations that ran in NumPy for want of a kernel
    compiles: int = 0  # GLSL sources compiled; a disk cache hit is not one
    allocations: int = 0  # from the driver

    def reset(self) -> None:
        for name in self.__dataclass_fields__:
            setattr(self, name, 0)
