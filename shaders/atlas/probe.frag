#version 450
#extension GL_GOOGLE_include_directive : require
// Writes where the lookup would go, and the sprite's start as this pixel recovers it.
#include "atlas.glsl"

layout(location = 0) out vec4 point_and_start;

void main() {
    point_and_start = vec4(point_in_atlas(), tex_coord - face_uv * known_scale());
}
