"""Messages that Debian 12's validation layer gives for valid calls, because of its age."""

UNKNOWN_TO_THE_LAYER = (
    # These are two formats of VK_KHR_maintenance5.
    "value of format (1000470000)",
    "value of format (1000470001)",
    # Enabling VK_EXT_sampler_filter_minmax enables samplerFilterMinmax ("Extension Feature Aliases").
    "VUID-VkSamplerCreateInfo-pNext-06726",
)


def sink(report):
    """A message sink that reports all the others."""
    return lambda text: any(each in text for each in UNKNOWN_TO_THE_LAYER) or report(text)
