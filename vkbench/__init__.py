"""Times Vulkan texture sampling and MSAA, and checks every output against a CPU reference."""
