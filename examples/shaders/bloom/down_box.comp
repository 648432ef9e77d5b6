#version 450
// Halves a picture with one lookup.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D finer;
layout(binding = 1, rgba16f) writeonly uniform image2D coarser;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID), size = imageSize(coarser);
    if (all(lessThan(at, size))) imageStore(coarser, at, textureLod(finer, (at + 0.5) / size, 0.0));
}
