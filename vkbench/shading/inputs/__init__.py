"""What the variants are given: pictures, buffers, uniforms and a surface, each by its name."""
