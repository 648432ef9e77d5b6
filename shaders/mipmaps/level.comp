#version 450
#extension GL_GOOGLE_include_directive : require
// Makes one level. Each texel is the mean of the area that it covers, which on an odd side takes in three texels.
#include "stored.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
// Whether a side of the level above is odd. Otherwise the compiler drops the third row and column.
layout(constant_id = 1) const bool HAS_ODD_SIDE = false;
layout(binding = 0) uniform sampler2D above;
layout(binding = 1) writeonly uniform image2D level;

vec3 weights(int index, int side_above) {
    if (!HAS_ODD_SIDE || side_above % 2 == 0) return vec3(0.5, 0.5, 0.0);
    int side = side_above / 2;
    return vec3(side - index, side, index + 1) / float(side_above);
}

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy), size_above = textureSize(above, 0);
    if (any(greaterThanEqual(texel, imageSize(level)))) return;
    vec3 across = weights(texel.x, size_above.x), down = weights(texel.y, size_above.y);
    vec4 mean = vec4(0.0);
    for (int y = 0; y < (HAS_ODD_SIDE ? 3 : 2); y++)
        for (int x = 0; x < (HAS_ODD_SIDE ? 3 : 2); x++)
            mean += across[x] * down[y] * texelFetch(above, min(2 * texel + ivec2(x, y), size_above - 1), 0);
    imageStore(level, texel, stored(mean));
}
