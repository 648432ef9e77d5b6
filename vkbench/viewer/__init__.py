"""The live window. It draws with the renderers of the `scene` and `antialiasing` suites."""
