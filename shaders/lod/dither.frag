#version 450
#extension GL_GOOGLE_include_directive : require
// Covers the nth tile of a row with fade byte n, or with -n. The draws are added up.
#include "dither.glsl"

layout(push_constant) uniform Push { int side; };
layout(location = 0) out vec4 covered;

void main() {
    if (!is_kept(side * (int(gl_FragCoord.x) / 16 + 1))) discard;
    covered = vec4(side > 0, side < 0, 0, 0);
}
