#version 450
#extension GL_GOOGLE_include_directive : require
// Repeats a small picture over the frame. Each attachment gets it at another shift.
// Variants: ONE TWO FOUR
#include "layer.glsl"

#if defined(FOUR)
#define ATTACHMENTS 4
#elif defined(TWO)
#define ATTACHMENTS 2
#else
#define ATTACHMENTS 1
#endif

layout(binding = 0) uniform sampler2D content;
layout(location = 0) out vec4 colors[ATTACHMENTS];

vec4 at_location(int location) {
    ivec2 texel = ivec2(gl_FragCoord.xy) + shift + ivec2(2 * BAND_ROWS * location, 0);
    return gain * texelFetch(content, texel & (CONTENT_SIDE - 1), 0);
}

void main() {
    colors[0] = at_location(0);
#if ATTACHMENTS > 1
    colors[1] = at_location(1);
#endif
#if ATTACHMENTS > 2
    colors[2] = at_location(2);
    colors[3] = at_location(3);
#endif
}
