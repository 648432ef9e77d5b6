#version 450
#extension GL_GOOGLE_include_directive : require
// Fetches the chosen texel, and writes its four bytes as they are.
#include "atlas.glsl"

layout(location = 0) out uint texel;

void main() {
    texel = packUnorm4x8(textureLod(atlas, point_in_atlas(), 0.0));
}
