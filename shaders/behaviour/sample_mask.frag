#version 450
// Writes a mask with a bit for each sample that is white.

layout(constant_id = 0) const int SAMPLES = 4;
layout(binding = 0) uniform sampler2DMS image;
layout(location = 0) out uint mask;

void main() {
    mask = 0;
    for (int index = 0; index < SAMPLES; index++) {
        if (texelFetch(image, ivec2(gl_FragCoord.xy), index).r > 0.5) mask |= 1u << index;
    }
}
