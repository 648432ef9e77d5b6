#version 450
// Doubles the coarser glow, and averages it with this size's own.
#include "tent.glsl"

layout(binding = 0) uniform sampler2D coarser;
layout(binding = 1) uniform sampler2D own;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
#ifdef TENT
    vec4 glow = tent(coarser, uv);
#else
    vec4 glow = textureLod(coarser, uv, 0.0);
#endif
    colour = (glow + texelFetch(own, ivec2(gl_FragCoord.xy), 0)) / 2.0;
}
