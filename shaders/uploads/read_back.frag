#version 450
// Each pixel samples the texture at a place of its own.

layout(constant_id = 0) const int WIDTH = 1;
layout(binding = 0) uniform sampler2D uploaded;
// For each pixel: u, v and the level.
layout(binding = 1) readonly buffer Places { vec4 places[]; };
layout(location = 0) out vec4 texel;

void main() {
    vec4 place = places[int(gl_FragCoord.y) * WIDTH + int(gl_FragCoord.x)];
    texel = textureLod(uploaded, place.xy, place.z);
}
