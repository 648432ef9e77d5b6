#version 450
#extension GL_GOOGLE_include_directive : require
// Part of a finished frame, enlarged without filtering: plain, under a map of the floor, or less another frame.
#include "viewer.glsl"

layout(constant_id = 1) const bool MAPPED = false;
layout(constant_id = 2) const bool DIFFERENCE = false;
layout(binding = 1) readonly buffer Frame { uint frame[]; };
layout(binding = 2) readonly buffer Other { uint other[]; };
layout(push_constant) uniform Pane {
    ivec2 corner, source, size;  // The pixel `source` of the frame starts at `corner` on screen.
    ivec2 map_size;
    int map_start;
    float zoom, map_stride, floor_alpha, gain;
};

// How much of a map's colour is left where the frame is black. The rest lets the texture show through.
const float MAP_SHARE = 0.7;

void main() {
    ivec2 pixel = source + ivec2(floor((gl_FragCoord.xy - vec2(corner)) / zoom));
    int place = place_of(pixel, size);
    vec4 color = unpackUnorm4x8(frame[place]);
    if (DIFFERENCE) {
        color = gain * abs(color - unpackUnorm4x8(other[place]));
    } else if (MAPPED) {
        ivec2 cell = ivec2((vec2(pixel) + 0.5) / map_stride);
        vec4 mapped = unpackUnorm4x8(pictures[map_start + place_of(cell, map_size)]);
        // A frame's alpha tells the floor from the posts before it.
        float on_floor = mapped.a * max(1.0 - abs(color.a / floor_alpha - 1.0), 0.0);
        color.rgb = mix(color.rgb, mapped.rgb * mix(color.g, 1.0, MAP_SHARE), on_floor);
    }
    show(min(color.rgb, 1.0), 1.0);
}
