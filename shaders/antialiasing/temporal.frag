#version 450
#extension GL_GOOGLE_include_directive : require
// Blends the jittered frame into its history, which is reprojected by depth and clamped to the colours nearby.
#include "texels.glsl"

// Each move blurs the history, so a frame's share rises to this at a motion of so many pixels. These must match
// vkbench/suites/antialiasing/temporal_reference.py.
const float MOVING_SHARE = 0.35, FULL_MOTION = 0.5;

layout(binding = 0) uniform sampler2D frame;
layout(binding = 1) uniform sampler2D depths;
layout(binding = 2) uniform sampler2D history;
layout(push_constant) uniform Blend {
    vec4 x_row, y_row, w_row;  // From (x, y, 1, 1 - depth) to the place in the history.
    float share;               // The least share of this frame.
};
layout(location = 0) out vec4 filtered;
layout(location = 1) out vec4 next_history;

// A Catmull-Rom filter without its four corners, in five bilinear taps. A bilinear history would blur as it moves.
vec3 history_at(vec2 place) {
    vec2 second = floor(place - 0.5) + 0.5, t = place - second, size = vec2(textureSize(history, 0));
    vec2 low = -0.5 * t * (1.0 - t) * (1.0 - t), high = -0.5 * t * t * (1.0 - t), inner = 1.0 - low - high;
    vec2 third = t * (0.5 + t * (2.0 - 1.5 * t));
    vec2 at_low = (second - 1.0) / size, at_inner = (second + third / inner) / size, at_high = (second + 2.0) / size;
    vec4 sum = inner.x * inner.y * vec4(textureLod(history, at_inner, 0.0).rgb, 1.0);
    sum += low.x * inner.y * vec4(textureLod(history, vec2(at_low.x, at_inner.y), 0.0).rgb, 1.0);
    sum += high.x * inner.y * vec4(textureLod(history, vec2(at_high.x, at_inner.y), 0.0).rgb, 1.0);
    sum += inner.x * low.y * vec4(textureLod(history, vec2(at_inner.x, at_low.y), 0.0).rgb, 1.0);
    sum += inner.x * high.y * vec4(textureLod(history, vec2(at_inner.x, at_high.y), 0.0).rgb, 1.0);
    return sum.rgb / sum.a;
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec3 own = texel_at(frame, pixel).rgb, least = own, most = own;
    // The nearest depth around the pixel is taken, so that an object's smoothed outline moves with the object.
    float depth = 1.0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            vec3 nearby = texel_at(frame, pixel + ivec2(x, y)).rgb;
            least = min(least, nearby);
            most = max(most, nearby);
            depth = min(depth, texel_at(depths, pixel + ivec2(x, y)).r);
        }
    }
    vec4 point = vec4(gl_FragCoord.xy, 1.0, 1.0 - depth);
    vec2 place = vec2(dot(x_row, point), dot(y_row, point)) / dot(w_row, point);
    float in_motion = min(distance(place, gl_FragCoord.xy) / FULL_MOTION, 1.0) * MOVING_SHARE;
    next_history = filtered = vec4(mix(clamp(history_at(place), least, most), own, max(share, in_motion)), 1.0);
}
