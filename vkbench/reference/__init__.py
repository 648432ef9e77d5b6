"""The CPU reference, written from the Vulkan specification."""
