"""Texture formats, their codecs, mip chains and file containers. Nothing here needs Vulkan."""
