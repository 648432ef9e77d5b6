"""What a device says of itself, as plain data that outlives the driver and goes into the results file."""

import msgspec


class FormatSupport(msgspec.Struct, frozen=True):
    """Feature flags, named as in Vulkan without `VK_FORMAT_FEATURE_` and `_BIT`, in lower case."""

    optimal: list[str] = []
    linear: list[str] = []
    buffer: list[str] = []
    sample_counts: list[int] = []


class DeviceInfo(msgspec.Struct, frozen=True):
    name: str
    driver: str
    type: str
    """The kind of device: discrete, integrated, virtual, cpu or other."""
    api_version: str = ""
    driver_version: int = 0
    vendor_id: int = 0
    device_id: int = 0
    memory_bytes: int = 0
    """The size of the largest device-local heap."""
    limits: dict[str, bool | int | float | list[int] | None] = {}
    """The limits by their Vulkan names, with `timestampValidBits` and the 1.1 and 1.2 limits that suites need."""
    features: list[str] = []
    extensions: list[str] = []
    formats: dict[str, FormatSupport] = {}

    @property
    def is_software(self) -> bool:
        return self.type == "cpu"

    @property
    def driver_version_text(self) -> str:
        """The version as Vulkan packs one, and the raw number, since some vendors pack theirs differently."""
        version = self.driver_version
        return f"{version >> 22}.{version >> 12 & 0x3FF}.{version & 0xFFF} (driverVersion {version:#x})"

    def limit(self, name: str) -> int:
        value = self.limits[name]
        assert isinstance(value, int | float), name
        return int(value)
