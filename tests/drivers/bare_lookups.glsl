#version 450
#extension GL_GOOGLE_include_directive : require
// The sampling kernel with no addressing of its own: each lookup's coordinates are the result of the one before.
// Whatever arithmetic it has beyond the sum is the compiler's work for the lookup. A macro names the kind of lookup.
#include "../../shaders/sampling/walk.glsl"
#define PRECISION highp
#define OUTPUT_BINDING 1

struct Place { vec4 result; };

Place first_place(uvec2 pixel) { return Place(vec4(first_point(pixel), walk.first_layer)); }
vec3 next_point(Place at) { return at.result.xyz; }
vec4 next_direction(Place at) { return vec4(at.result.xyz, walk.first_layer); }
ivec2 next_texel(Place at, bool is_odd) { return floatBitsToInt(at.result.xy); }
int next_index(Place at) { return floatBitsToInt(at.result.x); }
void end_round(inout Place at) {}

#if defined(PLAIN)
layout(binding = 0) uniform sampler2D source;
vec4 bare_look_up(Place at, bool is_odd) { return texture(source, at.result.xy); }

#elif defined(GRADIENTS)
layout(binding = 0) uniform sampler2D source;
vec4 bare_look_up(Place at, bool is_odd) { return textureGrad(source, at.result.xy, walk.by_x, walk.by_y); }

#elif defined(ARRAY)
layout(binding = 0) uniform sampler2DArray source;
vec4 bare_look_up(Place at, bool is_odd) { return textureLod(source, at.result.xyz, walk.lod); }

#else
#define look_up bare_look_up
#include "../../shaders/lookups/kinds.glsl"
#undef look_up
#endif

vec4 look_up(inout Place at, bool is_odd) {
    at.result = bare_look_up(at, is_odd);
    return at.result;
}

#ifdef HAS_DERIVATIVES
#include "../../shaders/sampling/fragment.glsl"
#else
#include "../../shaders/sampling/compute.glsl"
#endif
