#version 450
#extension GL_GOOGLE_include_directive : require
// The textured floor. Coordinates come from the pixel's position, so that vertex snapping cannot move the texture.
#include "../srgb.glsl"

// Whether to decode sRGB here: a colour picture in a UNORM format is filtered as sRGB codes.
layout(constant_id = 0) const bool DECODE_SRGB = false;
layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Floor {
    vec4 u_row, v_row, w_row;  // The fourth number of w_row is the least w.
    vec4 scale, offset;        // These take a signed format's -1..1 to 0..1.
};
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 shaded;

void main() {
    vec3 pixel = vec3(gl_FragCoord.xy, 1.0);
    vec2 uv = vec2(dot(u_row.xyz, pixel), dot(v_row.xyz, pixel)) / max(dot(w_row.xyz, pixel), w_row.w);
    vec3 value = texture(picture, uv).rgb * scale.rgb + offset.rgb;
    shaded = vec4(DECODE_SRGB ? srgb_to_linear(value) : value, color.a);
}
