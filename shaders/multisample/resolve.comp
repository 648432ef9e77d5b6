#version 450
#extension GL_GOOGLE_include_directive : require
// Writes the mean of each pixel's samples.
#include "../srgb.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 0) const int SAMPLES = 4;
// sRGB storage images are rare, so the result is encoded here and stored as UNORM.
layout(constant_id = 1) const bool ENCODE_SRGB = false;
layout(binding = 0) uniform sampler2DMS samples;
layout(binding = 1) writeonly uniform image2D resolved;
layout(push_constant) uniform Area { ivec2 corner, extent; };

void main() {
    if (any(greaterThanEqual(ivec2(gl_GlobalInvocationID.xy), extent))) return;
    ivec2 pixel = corner + ivec2(gl_GlobalInvocationID.xy);
    vec4 sum = vec4(0.0);
    for (int index = 0; index < SAMPLES; index++) sum += texelFetch(samples, pixel, index);
    vec4 mean = sum / float(SAMPLES);
    imageStore(resolved, pixel, ENCODE_SRGB ? vec4(linear_to_srgb(mean.rgb), mean.a) : mean);
}
