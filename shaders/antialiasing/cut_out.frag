#version 450
// Variants: TESTED COVERAGE
// A card of foliage or fence. It faces the camera, so one mip level serves all of it.

layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Card {
    vec2 corner, uv_per_pixel;
    float lod, cutoff, gain;
};
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 shaded;

void main() {
    vec4 value = textureLod(picture, (gl_FragCoord.xy - corner) * uv_per_pixel, lod);
#ifdef COVERAGE
    shaded = vec4(value.rgb, clamp((value.a - cutoff) * gain + 0.5, 0.0, 1.0));
#else
    if (value.a < cutoff) discard;
    shaded = vec4(value.rgb, color.a);
#endif
}
