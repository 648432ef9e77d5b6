// One lookup of each kind, at the places that the including file gives.

layout(constant_id = 1) const bool IMPLICIT = false;
// A storage buffer's format, as its place in LOADED_FORMATS.
layout(constant_id = 2) const int OPTION = 0;

#ifdef HAS_DERIVATIVES
#define SAMPLE(at) (IMPLICIT ? texture(source, at) : textureLod(source, at, walk.lod))
#else
#define SAMPLE(at) textureLod(source, at, walk.lod)
#endif

#if defined(CUBE)
layout(binding = 0) uniform samplerCube source;
vec4 look_up(inout Place at, bool is_odd) { return SAMPLE(next_direction(at).xyz); }

#elif defined(CUBE_ARRAY)
layout(binding = 0) uniform samplerCubeArray source;
vec4 look_up(inout Place at, bool is_odd) { return SAMPLE(next_direction(at)); }

#elif defined(VOLUME)
layout(binding = 0) uniform sampler3D source;
vec4 look_up(inout Place at, bool is_odd) { return SAMPLE(next_point(at)); }

#elif defined(SHADOW)
layout(binding = 0) uniform sampler2DShadow source;
vec4 look_up(inout Place at, bool is_odd) { return vec4(SAMPLE(next_point(at))); }

#elif defined(GATHER)
layout(binding = 0) uniform sampler2D source;
vec4 look_up(inout Place at, bool is_odd) { return textureGather(source, next_point(at).xy); }

#elif defined(GATHER_OFFSET)
layout(binding = 0) uniform sampler2D source;
vec4 look_up(inout Place at, bool is_odd) { return textureGatherOffset(source, next_point(at).xy, ivec2(-8, 7)); }

#elif defined(GATHER_OFFSETS)
layout(binding = 0) uniform sampler2D source;
const ivec2 OFFSETS[4] = ivec2[](ivec2(-8, 7), ivec2(3, -2), ivec2(7, 1), ivec2(-1, -8));
vec4 look_up(inout Place at, bool is_odd) { return textureGatherOffsets(source, next_point(at).xy, OFFSETS); }

#elif defined(FETCH)
layout(binding = 0) uniform sampler2D source;
vec4 look_up(inout Place at, bool is_odd) { return texelFetch(source, next_texel(at, is_odd), 0); }

#elif defined(TEXEL_BUFFER)
layout(binding = 0) uniform samplerBuffer source;
vec4 look_up(inout Place at, bool is_odd) { return texelFetch(source, next_index(at)); }

#elif defined(STORAGE_BUFFER)
layout(binding = 0) readonly buffer Words { uint words[]; };
layout(binding = 0) readonly buffer Pairs { uvec2 pairs[]; };
layout(binding = 0) readonly buffer Vectors { vec4 vectors[]; };
vec4 look_up(inout Place at, bool is_odd) {
    int index = next_index(at);
    if (OPTION == 0) return unpackUnorm4x8(words[index]);
    if (OPTION == 2) return vectors[index];
    if (OPTION == 3) return vec4(uintBitsToFloat(words[index]), 0.0, 0.0, 1.0);
    uvec2 pair = pairs[index];
    return vec4(unpackHalf2x16(pair.x), unpackHalf2x16(pair.y));
}

#else
#if defined(IMAGE_RGBA8)
#define FORMAT rgba8
#elif defined(IMAGE_RGBA16F)
#define FORMAT rgba16f
#elif defined(IMAGE_RGBA32F)
#define FORMAT rgba32f
#else
#define FORMAT r32f
#endif
layout(binding = 0, FORMAT) readonly uniform image2D source;
vec4 look_up(inout Place at, bool is_odd) { return imageLoad(source, next_texel(at, is_odd)); }
#endif
