"""The sections of the Vulkan specification that the checks of multisampled frames rest on."""

from types import MappingProxyType

RESOLVES_SECTION = "Render Pass: Multisample Resolve Operations; Copy Commands: Resolving Multisample Images"

MULTISAMPLE_SECTIONS = MappingProxyType(
    dict.fromkeys(("frame", "baseline", "edges and floor"), f"Rasterization: Multisampling; {RESOLVES_SECTION}")
    | {
        "interiors": "Rasterization: Basic Polygon Rasterization; Fragment Operations: Depth Test",
        "coverage": "Fragment Operations: Multisample Coverage",
        "depth": "Render Pass: VkSubpassDescriptionDepthStencilResolve",
    }
)
