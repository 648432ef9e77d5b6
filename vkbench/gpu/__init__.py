"""The only importer of `vulkan`: devices, resources, pipelines, commands and the clock."""
