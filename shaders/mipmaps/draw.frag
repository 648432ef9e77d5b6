#version 450
// One bilinear lookup in the level above, at the centre of each texel.

layout(binding = 0) uniform sampler2D above;
layout(push_constant) uniform Push { vec2 texel_size; };
layout(location = 0) out vec4 mean;

void main() {
    mean = textureLod(above, gl_FragCoord.xy * texel_size, 0.0);
}
