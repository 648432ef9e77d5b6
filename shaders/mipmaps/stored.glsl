#include "../srgb.glsl"

// sRGB storage images are rare, so a level is encoded here and stored through a UNORM view.
layout(constant_id = 0) const bool ENCODE_SRGB = false;

vec4 stored(vec4 mean) {
    return ENCODE_SRGB ? vec4(linear_to_srgb(mean.rgb), mean.a) : mean;
}
