#version 450
// Mixes a base texture with a detail texture that repeats several times over it.

layout(binding = 0) uniform sampler2D base;
layout(binding = 1) uniform sampler2D detail;
layout(push_constant) uniform Push { float side, detail_repeats, detail_share; };
layout(location = 0) out vec4 color;

void main() {
    vec2 uv = gl_FragCoord.xy / side;
    color = mix(texture(base, uv), texture(detail, uv * detail_repeats), detail_share);
}
