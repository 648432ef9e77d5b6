#version 450
#extension GL_GOOGLE_include_directive : require
// Writes which instance and level the pixel shows, or how brightly its facet is lit.
#include "dither.glsl"

layout(constant_id = 0) const bool FADES = true;
layout(constant_id = 1) const bool LIT = false;

layout(location = 0) flat in uint name;
layout(location = 1) flat in int fade;
layout(location = 2) in vec3 on_mesh;
layout(location = 0) out uint word;

void main() {
    word = name;
    if (LIT) {
        vec3 across = cross(dFdx(on_mesh), dFdy(on_mesh));
        float facing = dot(across, vec3(0.48, 0.8, -0.36)) * inversesqrt(max(dot(across, across), 1e-30));
        word = uint(64.0 + 191.0 * max(facing * sign(dot(across, on_mesh)), 0.0));
    }
    if (FADES && !is_kept(fade)) discard;
}
