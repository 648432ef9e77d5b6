#version 450
#extension GL_GOOGLE_include_directive : require
// A picture from the host, pixel for pixel.
#include "viewer.glsl"

layout(push_constant) uniform Sprite {
    ivec2 corner, size;
    int start;
};

void main() {
    vec4 color = unpackUnorm4x8(pictures[start + place_of(ivec2(gl_FragCoord.xy) - corner, size)]);
    show(color.rgb, color.a);
}
