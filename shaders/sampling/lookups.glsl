// Lookups in a 2D image or an array.
#include "walk.glsl"

layout(constant_id = 1) const int MODE = 0;
layout(constant_id = 2) const bool LAYERED = false;
layout(constant_id = 3) const bool SCATTERED = false;
const int EXPLICIT_LOD = 0, EXPLICIT_GRADIENTS = 1, IMPLICIT = 2;

// PRECISION applies to what the samplers return and to the sum of four, since a compiler makes a lookup highp if its
// result is only used as highp. Coordinates and the whole sum stay highp.
layout(binding = 0) uniform PRECISION sampler2D plain;
layout(binding = 1) uniform PRECISION sampler2DArray layered;
#define OUTPUT_BINDING 2

struct Place {
    vec2 uv, step;
    float layer;
};

uint mixed(uint value) {
    value = (value ^ value >> 16) * 0x7FEB352Du;
    value = (value ^ value >> 15) * 0x846CA68Bu;
    return value ^ value >> 16;
}

Place first_place(uvec2 pixel) {
    if (!SCATTERED) return Place(first_point(pixel).xy, walk.step, walk.first_layer);
    // Each thread draws its own start and step once, so that random addresses cost the loop no arithmetic.
    uint start = mixed(1 + pixel.x + (pixel.y << 16)), step = mixed(start);
    uint layer = (uint(walk.first_layer) + mixed(step)) % uint(walk.last_layer + 1.0);
    return Place(
        walk.origin + vec2(start & 0xFFFF, start >> 16) / 65536.0,
        vec2(8192 + (step & 0x3FFF), 8192 + (step >> 18)) / 65536.0,
        float(layer));
}

PRECISION vec4 look_up(inout Place at, bool is_odd) {
    PRECISION vec4 color;
    if (MODE == EXPLICIT_LOD) {
        color = LAYERED ? textureLod(layered, vec3(at.uv, at.layer), walk.lod) : textureLod(plain, at.uv, walk.lod);
    } else if (MODE == EXPLICIT_GRADIENTS) {
        color = textureGrad(plain, at.uv, walk.by_x, walk.by_y);
    } else {
#ifdef HAS_DERIVATIVES
        color = LAYERED ? texture(layered, vec3(at.uv, at.layer)) : texture(plain, at.uv);
#endif
    }
    if (LAYERED) {
        // Double steps, sideways and down in turn, save an addition and so leave time to change the layer.
        if (is_odd) at.uv.y += 2.0 * at.step.y;
        else at.uv.x += 2.0 * at.step.x;
        at.layer = next_layer(at.layer);
    } else {
        at.uv += at.step;
    }
    return color;
}

void end_round(inout Place at) {}
