"""An effect on the device: its resources, passes and barriers."""
