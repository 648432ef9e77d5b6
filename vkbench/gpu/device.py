"""An open device with its queue, and the scopes that own everything made on it."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Self, TypeVar

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import Handle, Struct, vk
from vkbench.gpu.binding.calls import Call
from vkbench.gpu.binding.declarations import PORTABILITY_FEATURES
from vkbench.gpu.describe import ASTC_HDR, MEMORY_BUDGET, PORTABILITY_FEATURES_USED, PORTABILITY_SUBSET, portability
from vkbench.gpu.instance import PhysicalDevice
from vkbench.gpu.needs import CORE_FEATURES, SECOND_QUEUE, Need, features_by_struct

T = TypeVar("T")

# Every suite's textures, samplers and targets need these. robustBufferAccess is left off: its bounds checks would
# be timed.
COMMON_NEEDS = (
    *map(Need, ("samplerAnisotropy", "textureCompressionASTC_LDR", "textureCompressionBC", "textureCompressionETC2")),
    *(Need(extension=name) for name in (ASTC_HDR, MEMORY_BUDGET, PORTABILITY_SUBSET)),
    *(Need(extension=name) for name in ("VK_KHR_create_renderpass2", "VK_KHR_depth_stencil_resolve")),
    Need("pipelineStatisticsQuery"),
    Need(
        "pipelineExecutableInfo",
        "VK_KHR_pipeline_executable_properties",
        "VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR",
    ),
)


class Scope:
    """Owns device objects, and destroys them, newest first, when it closes."""

    def __init__(self, gpu: "Gpu") -> None:
        self.gpu = gpu
        self._destructors: list[Callable[[], object]] = []
        self.named: list[tuple[str, str, Any]] = []
        """The kind, name and description of each named object of this scope and its children, for a bug report."""

    def create(self, kind: str, info: dict[str, Any], name: str = "") -> Handle:
        """Call `vkCreate<kind>` now, and `vkDestroy<kind>` when the scope closes."""
        handle = getattr(vk, f"Create{kind}").get(self.gpu.handle, info, None)
        if name:
            self.gpu.set_name(kind, handle, name)
            self.named.append((kind, name, info))
        return self.own(getattr(vk, f"Destroy{kind}"), handle)

    def own(self, destroy: Callable[..., object], handle: Handle) -> Handle:
        self.defer(lambda: destroy(self.gpu.handle, handle, None))
        return handle

    def child(self) -> "Scope":
        """A scope that closes with this one, or earlier if it is told to."""
        child = Scope(self.gpu)
        child.named = self.named
        self.defer(child.close)
        return child

    def borrow(self, key: Hashable, make: Callable[["Scope"], T]) -> T:
        """What `make` creates in a scope of its own, which lasts while any scope that has asked for `key` is open."""
        loans = self.gpu.loans
        if key not in loans:
            with ExitStack() as on_failure:
                owner = on_failure.enter_context(Scope(self.gpu))
                loans[key] = owner, make(owner), set()
                on_failure.pop_all()
        owner, made, borrowers = loans[key]

        def give_back() -> None:
            borrowers.remove(give_back)
            if not borrowers:
                del loans[key]
                owner.close()

        borrowers.add(give_back)
        self.defer(give_back)
        self.named += owner.named
        return made

    def defer(self, destructor: Callable[[], object]) -> None:
        self._destructors.append(destructor)

    def close(self) -> None:
        while self._destructors:
            self._destructors.pop()()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


class QueuePlace(NamedTuple):
    family: int
    number: int
    kind: str
    """The most that its family can do: `graphics`, `compute` or `transfer`."""


def _second_queue(physical_device: PhysicalDevice) -> QueuePlace | None:
    """The queue that an engine would upload on: of those that can copy, the one that can do the least else."""
    kinds = {"graphics": vk.QUEUE_GRAPHICS_BIT, "compute": vk.QUEUE_COMPUTE_BIT, "transfer": vk.QUEUE_TRANSFER_BIT}
    places = []
    for index, family in enumerate(vk.GetPhysicalDeviceQueueFamilyProperties.enumerate(physical_device.handle)):
        flags, number = family["queueFlags"], 1 if index == physical_device.queue_family else 0
        kind = next((name for name, bit in kinds.items() if flags & bit), None)
        if kind and number < family["queueCount"]:
            places.append((-list(kinds).index(kind), flags, QueuePlace(index, number, kind)))
    return min(places)[-1] if places else None


class Gpu:
    def __init__(self, physical_device: PhysicalDevice, needs: Sequence[Need] = ()) -> None:
        physical_device.revive()
        self.physical_device, self.link = physical_device, physical_device.instance.link
        self.info = physical_device.info
        met = [need for need in dict.fromkeys((*COMMON_NEEDS, *needs)) if need.is_met_by(physical_device)]
        structs, extensions = features_by_struct(met), {need.extension for need in met} - {""}
        if "textureCompressionASTC_HDR" in self.info.features:
            structs["VkPhysicalDeviceTextureCompressionASTCHDRFeatures"] = {"textureCompressionASTC_HDR": 1}
        self._enabled = extensions.union(*structs.values(), set(PORTABILITY_FEATURES_USED) & set(self.info.features))
        if PORTABILITY_SUBSET in extensions:
            structs[PORTABILITY_FEATURES] = portability(physical_device.handle)
        core_features, chain = structs.pop(CORE_FEATURES), None
        for name, features in structs.items():
            chain = Struct(name, pNext=chain, **features)
        self.second_queue = _second_queue(physical_device) if SECOND_QUEUE in needs else None
        queues = {physical_device.queue_family: 1}
        if self.second_queue:
            queues[self.second_queue.family] = self.second_queue.number + 1
        create = {
            "pNext": chain,
            "pQueueCreateInfos": [
                {"queueFamilyIndex": family, "pQueuePriorities": [1.0] * count} for family, count in queues.items()
            ],
            "ppEnabledExtensionNames": sorted(extensions),
            "pEnabledFeatures": core_features,
        }
        self.handle = vk.CreateDevice.get(physical_device.handle, create, None)
        self.queue = vk.GetDeviceQueue.get(self.handle, physical_device.queue_family, 0)
        self.memory_types = physical_device.memory_types()
        self.scope = Scope(self)
        """The scope of objects that live as long as the device."""
        self.allocations: dict[Handle, int] = {}
        """The size of each live allocation."""
        self.loans: dict[Hashable, tuple[Scope, Any, set[object]]] = {}
        """The owner, the object and the borrowers of each of `Scope.borrow`'s keys."""
        self._shared: dict[Hashable, Any] = {}
        self._latency_ns = math.inf
        self._submissions: deque[tuple[Call, Call]] = deque()
        """The host's clock before and after each submission that `latency_ns` has not yet seen."""
        self._fence = self.scope.create("Fence", {})
        self.command_pool = self.scope.create("CommandPool", {"queueFamilyIndex": physical_device.queue_family})

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of `make`, which is called only the first time that this device sees `key`."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    @property
    def memory_share(self) -> float:
        """The share in use of the device's memory or of maxMemoryAllocationCount, whichever is larger."""
        count_share = len(self.allocations) / self.info.limit("maxMemoryAllocationCount")
        return max(sum(self.allocations.values()) / self.info.memory_bytes, count_share)

    def set_name(self, kind: str, handle: Handle, name: str) -> None:
        """Give an object the name that a capture shows. `kind` is one word, such as Image."""
        if self.physical_device.instance.has_debug_utils:
            kind_number = getattr(vk, f"OBJECT_TYPE_{kind.upper()}")
            vk.SetDebugUtilsObjectNameEXT(
                self.handle, {"objectType": kind_number, "objectHandle": handle, "pObjectName": name}
            )

    def has(self, name: str) -> bool:
        """Whether this feature or extension is enabled."""
        return name in self._enabled

    def require(self, name: str) -> None:
        """Make the case `unsupported` unless this feature or extension is enabled."""
        if not self.has(name):
            offered = name in self.info.features or name in self.info.extensions
            raise UnsupportedError(f"{name} is not among the suite's needs" if offered else f"the device lacks {name}")

    def submit(
        self,
        command_buffers: list[Handle],
        wait_for: Handle = None,
        signal: Handle = None,
        chain: Struct | None = None,
        meanwhile: Callable[[], object] | None = None,
    ) -> Callable[[], int]:
        """Run command buffers to their end. The function returned gives the nanoseconds by the host's clock.

        The calls that `meanwhile` queues are made while the device works.
        """
        batch: dict[str, Any] = {"pNext": chain, "pCommandBuffers": command_buffers}
        if wait_for:
            batch |= {"pWaitSemaphores": [wait_for], "pWaitDstStageMask": [vk.PIPELINE_STAGE_ALL_COMMANDS_BIT]}
        if signal:
            batch["pSignalSemaphores"] = [signal]
        vk.ResetFences(self.handle, 1, [self._fence])
        started = self.link.operation("clock")
        vk.QueueSubmit(self.queue, 1, [batch], self._fence)
        if meanwhile:
            meanwhile()
        self.wait_for(self._fence)
        ended = self.link.operation("clock")
        self._note_latencies()
        self._submissions.append((started, ended))
        return lambda: ended.result - started.result

    def wait_for(self, fence: Handle) -> None:
        # The supervisor reports a hang first. This timeout is for an executor that has none.
        vk.WaitForFences(self.handle, 1, [fence], True, int(2e9 * self.link.hang_seconds))

    @contextmanager
    def stopwatch(self) -> Iterator[Callable[[], int]]:
        """Gives a function for the nanoseconds that the worker takes over the block's calls, none of which may wait."""
        started = self.link.operation("clock")
        yield lambda: ended.result - started.result
        ended = self.link.operation("clock")

    def _note_latencies(self) -> None:
        while self._submissions and self._submissions[0][1].is_done:
            started, ended = self._submissions.popleft()
            self._latency_ns = min(self._latency_ns, ended.result - started.result)

    @property
    def latency_ns(self) -> float:
        """The host's time for the quickest submission so far."""
        self._note_latencies()
        return self._latency_ns

    def close(self) -> None:
        self.scope.close()
        self._shared.clear()
        if self.handle:
            vk.DestroyDevice(self.handle, None)
            self.link.settle()
        self.handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
