"""Records a case's Vulkan calls and checks, so that a script can repeat them without vkbench."""
