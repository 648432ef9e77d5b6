// The sampling kernel. A thread walks over the texture and adds up what it reads.

layout(constant_id = 0) const int MODE = 0;
layout(constant_id = 1) const bool LAYERED = false;
const int EXPLICIT_LOD = 0, EXPLICIT_GRADIENTS = 1, IMPLICIT = 2;

// PRECISION applies to what the samplers return and to the sum of four, since a compiler makes a lookup highp if its
// result is only used as highp. Coordinates and the whole sum stay highp.
precision highp float;
precision highp int;
layout(binding = 0) uniform PRECISION sampler2D plain;
layout(binding = 1) uniform PRECISION sampler2DArray layered;

// All these values come at run time, so that no lookup can be hoisted or merged.
layout(push_constant) uniform Walk {
    vec2 origin, by_x, by_y, step;
    float lod, first_layer, layers;
    uint count, pixel_mask, first_row, row_length;
} walk;

PRECISION vec4 look_up(inout vec3 at) {
    PRECISION vec4 color;
    if (MODE == EXPLICIT_LOD) {
        color = LAYERED ? textureLod(layered, at, walk.lod) : textureLod(plain, at.xy, walk.lod);
    } else if (MODE == EXPLICIT_GRADIENTS) {
        color = textureGrad(plain, at.xy, walk.by_x, walk.by_y);
    } else {
#ifdef HAS_DERIVATIVES
        color = LAYERED ? texture(layered, at) : texture(plain, at.xy);
#endif
    }
    at.xy += walk.step;
    if (LAYERED) at.z = at.z + 1.0 < walk.layers ? at.z + 1.0 : 0.0;
    return color;
}

// Returns the sum's four floats. Their low bytes hold a tag that says which thread ran, and for how many lookups.
uvec4 walk_from(uvec2 pixel) {
    vec2 position = vec2(pixel & walk.pixel_mask);
    vec3 at = vec3(walk.origin + position.x * walk.by_x + position.y * walk.by_y, walk.first_layer);
    vec4 sum = vec4(0.0);
    uint done = 0;
    // Four lookups in flight at once hide the latency of memory.
    for (; done + 4 <= walk.count; done += 4) {
        PRECISION vec4 a = look_up(at), b = look_up(at), c = look_up(at), d = look_up(at);
        PRECISION vec4 four = (a + b) + (c + d);
        sum += four;
    }
    for (; done < walk.count; done++) sum += look_up(at);

    uint thread_tag = done << 22 | pixel.y << 11 | pixel.x;
    return floatBitsToUint(sum) & ~0xFFu | uvec4(thread_tag) >> uvec4(0, 8, 16, 24) & 0xFFu;
}
