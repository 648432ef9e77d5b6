"""The live window. It draws with the `scene` suite's own renderer."""
