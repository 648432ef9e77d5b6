#version 450
// Variants: DITHERED UNDIVIDED
// Stands in for antialiasing/cut_out.frag at 4x, with alpha to coverage off, to show what other devices may make of alpha.

layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Card {
    vec2 corner, uv_per_pixel;
    float lod, cutoff, gain;
};
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 shaded;

void main() {
    vec4 value = textureLod(picture, (gl_FragCoord.xy - corner) * uv_per_pixel, lod);
    float alpha = clamp((value.a - cutoff) * gain + 0.5, 0.0, 1.0);
    ivec2 lane = ivec2(gl_FragCoord.xy) & 1;
#ifdef DITHERED
    int count = int(4.0 * alpha + (float(2 * lane.y + lane.x) + 0.5) / 4.0);
#else
    int count = alpha < 0.5 ? 0 : 4;
#endif
    gl_SampleMask[0] = ((1 << count) - 1) << (lane.x * (4 - count));
    shaded = vec4(value.rgb, alpha);
}
