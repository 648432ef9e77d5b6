#version 450
#extension GL_GOOGLE_include_directive : require
// The textured floor. Coordinates come from the pixel's position, so that vertex snapping cannot move the texture.
#include "../srgb.glsl"

// Whether to decode sRGB here: a colour picture in a UNORM format is filtered as sRGB codes.
layout(constant_id = 0) const bool DECODE_SRGB = false;
// Which channels the picture uses. These and the numbers below must match vkbench/workloads/scene/shading.py.
const int GREY = 1, RED_AND_GREEN = 2, RGB = 3, WITH_DATA_ALPHA = 4, BLENDED = 5, CUT_OUT = 6;
layout(constant_id = 1) const int LOOK = RGB;
// A bias in the shader, which unlike a sampler's needs no feature.
layout(constant_id = 2) const float LOD_BIAS = 0.0;
const float BACKDROP = 0.2, ALPHA_TEST = 0.5, DATA_ALPHA_SHARE = 0.25, BRIGHTEST = 32768.0;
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
    vec4 value = (LOD_BIAS == 0.0 ? texture(picture, uv) : texture(picture, uv, LOD_BIAS)) * scale + offset;
    vec3 light = DECODE_SRGB ? srgb_to_linear(value.rgb) : value.rgb;
    light = LOOK == GREY ? light.rrr : light;
    light.b = LOOK == RED_AND_GREEN ? 0.0 : light.b;
    light = LOOK == WITH_DATA_ALPHA ? mix(light, value.aaa, DATA_ALPHA_SHARE) : light;
    light = LOOK == BLENDED ? mix(vec3(BACKDROP), light, value.a) : light;
    light = LOOK == CUT_OUT && value.a < ALPHA_TEST ? vec3(BACKDROP) : light;
    shaded = vec4(clamp(light, 0.0, BRIGHTEST), color.a);
}
