#version 450
#extension GL_GOOGLE_include_directive : require
// Wrong lookups that no sampler state can give. `selftest` puts each in place of a variant of kinds.comp.
// Variants: UNFILTERED_SEAMS UNBLENDED_SLICES LATE_COMPARISON GATHER_ORDER
#include "places.glsl"

#if defined(UNFILTERED_SEAMS)
layout(binding = 0) uniform samplerCube source;
vec4 look_up(inout Place at, bool is_odd) {
    vec3 direction = next_direction(at).xyz, size = abs(direction);
    float major = max(size.x, max(size.y, size.z));
    float inside = major * (1.0 - 1.0 / float(textureSize(source, 0).x));
    return textureLod(source, mix(clamp(direction, -inside, inside), direction, equal(size, vec3(major))), walk.lod);
}

#elif defined(UNBLENDED_SLICES)
layout(binding = 0) uniform sampler3D source;
vec4 look_up(inout Place at, bool is_odd) {
    vec3 point = next_point(at);
    float slices = float(textureSize(source, 0).z);
    return textureLod(source, vec3(point.xy, (floor(point.z * slices) + 0.5) / slices), walk.lod);
}

#else
layout(binding = 0) uniform sampler2D source;

float depth(ivec2 texel) {
    return texelFetch(source, texel & textureSize(source, 0) - 1, 0).r;
}

vec4 look_up(inout Place at, bool is_odd) {
    vec3 point = next_point(at);
#if defined(GATHER_ORDER)
    return textureGather(source, point.xy).wzxy;
#else
    vec2 position = point.xy * vec2(textureSize(source, 0)) - 0.5, weight = fract(position);
    ivec2 corner = ivec2(floor(position));
    float upper = mix(depth(corner), depth(corner + ivec2(1, 0)), weight.x);
    float lower = mix(depth(corner + ivec2(0, 1)), depth(corner + 1), weight.x);
    return vec4(point.z <= mix(upper, lower, weight.y));
#endif
}
#endif
#include "../sampling/compute.glsl"
