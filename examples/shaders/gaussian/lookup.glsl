#include "../blur_weights.glsl"

layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Blur {
    ivec2 resolution;
    ivec2 direction;
};
layout(location = 0) out vec4 colour;

// The texel at an offset from this pixel. The edges repeat outwards.
vec4 neighbour(ivec2 offset) {
    ivec2 last = min(textureSize(picture, 0), resolution) - 1;
    return texelFetch(picture, clamp(ivec2(gl_FragCoord.xy) + offset, ivec2(0), last), 0);
}
