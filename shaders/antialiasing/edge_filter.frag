#version 450
#extension GL_GOOGLE_include_directive : require
// Finds edges by luma, follows each to the ends of its stair step, and blends across it as a straight edge would.
#include "texels.glsl"

// These must match vkbench/suites/antialiasing/edge_reference.py.
const vec3 LUMA = vec3(0.30, 0.59, 0.11);
const float LUMA_FLOOR = 0.01, LEAST_CONTRAST = 0.05, LEAST_RELATIVE_CONTRAST = 0.125, END_OF_STEP = 0.25;
const float SPECK_BLEND = 0.5;
const int REACHES[] = {1, 2, 3, 4, 6, 8, 12}, PAST_THE_LAST = 16;

layout(binding = 0) uniform sampler2D frame;
layout(location = 0) out vec4 filtered;

float luma(ivec2 pixel) {
    return sqrt(dot(texel_at(frame, pixel).rgb, LUMA) + LUMA_FLOOR);
}

// How far the step runs in one direction, and how the luma of the edge's two sides changes where it ends.
vec2 end_of_step(ivec2 pixel, ivec2 across, ivec2 along, float mean, float contrast) {
    for (int index = 0; index < REACHES.length(); index++) {
        ivec2 there = pixel + REACHES[index] * along;
        float change = 0.5 * (luma(there) + luma(there + across)) - mean;
        if (abs(change) >= END_OF_STEP * contrast) return vec2(REACHES[index], change);
    }
    return vec2(PAST_THE_LAST, 0.0);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    filtered = vec4(texel_at(frame, pixel).rgb, 1.0);
    float own = luma(pixel);
    float up = luma(pixel + ivec2(0, -1)), down = luma(pixel + ivec2(0, 1));
    float left = luma(pixel + ivec2(-1, 0)), right = luma(pixel + ivec2(1, 0));
    float brightest = max(own, max(max(up, down), max(left, right)));
    float range = brightest - min(own, min(min(up, down), min(left, right)));
    if (range < max(LEAST_CONTRAST, LEAST_RELATIVE_CONTRAST * brightest)) return;

    float up_left = luma(pixel + ivec2(-1, -1)), up_right = luma(pixel + ivec2(1, -1));
    float down_left = luma(pixel + ivec2(-1, 1)), down_right = luma(pixel + ivec2(1, 1));
    float by_row = abs(up_left + down_left - 2.0 * left) + 2.0 * abs(up + down - 2.0 * own)
        + abs(up_right + down_right - 2.0 * right);
    float by_column = abs(up_left + up_right - 2.0 * up) + 2.0 * abs(left + right - 2.0 * own)
        + abs(down_left + down_right - 2.0 * down);
    bool is_level = by_row >= by_column;
    float before = is_level ? up : left, after = is_level ? down : right;
    bool crosses_forwards = abs(after - own) >= abs(before - own);
    float other = crosses_forwards ? after : before;
    ivec2 across = (is_level ? ivec2(0, 1) : ivec2(1, 0)) * (crosses_forwards ? 1 : -1);

    vec2 first = end_of_step(pixel, across, across.yx, 0.5 * (own + other), abs(other - own));
    vec2 second = end_of_step(pixel, across, -across.yx, 0.5 * (own + other), abs(other - own));
    vec2 nearer = first.x < second.x ? first : second;
    // The true edge cuts this pixel only if the other side's colour takes over at the nearer end.
    float step_blend = nearer.y * (other - own) > 0.0 ? 0.5 - (nearer.x - 0.5) / (first.x + second.x - 1.0) : 0.0;

    // A pixel that is unlike all its neighbours has no step to follow, and is only softened.
    float around = (2.0 * (up + down + left + right) + up_left + up_right + down_left + down_right) / 12.0;
    float speck = min(abs(around - own) / range, 1.0);
    filtered.rgb = mix(filtered.rgb, texel_at(frame, pixel + across).rgb, max(step_blend, SPECK_BLEND * speck * speck));
}
