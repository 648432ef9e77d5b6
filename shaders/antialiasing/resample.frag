#version 450
#extension GL_GOOGLE_include_directive : require
// The mean of the frame over a square round each pixel. A square of one texel magnifies bilinearly.
#include "texels.glsl"

layout(constant_id = 0) const int TAPS = 2;  // The most texels that the square touches along an axis.
layout(binding = 0) uniform sampler2D frame;
layout(push_constant) uniform Square {
    vec2 first_corner;  // Where the square of pixel (0, 0) starts, in texels.
    float stride, side;
};
layout(location = 0) out vec4 resampled;

void main() {
    vec2 start = first_corner + floor(gl_FragCoord.xy) * stride, end = start + side;
    vec3 sum = vec3(0.0);
    for (int y = 0; y < TAPS; y++) {
        for (int x = 0; x < TAPS; x++) {
            vec2 texel = floor(start) + vec2(x, y);
            vec2 overlap = max(min(texel + 1.0, end) - max(texel, start), 0.0);
            sum += overlap.x * overlap.y * texel_at(frame, ivec2(texel)).rgb;
        }
    }
    resampled = vec4(sum / (side * side), 1.0);
}
