// How a thread moves from one lookup to the next.
#include "../sampling/walk.glsl"
#define PRECISION highp
#define OUTPUT_BINDING 1

struct Place {
    vec3 point, step;
    float layer;
    ivec2 texel, double_step;
    int index, index_step;
};

// Unfiltered loads read a square of this side. Their steps are whole texels.
const int SIDE = 64;

Place first_place(uvec2 pixel) {
    vec3 point = first_point(pixel);
    ivec2 texel = ivec2(floor(point.xy * SIDE)) & (SIDE - 1);
    return Place(
        point, vec3(walk.step, walk.third.w), walk.first_layer,
        texel, ivec2(walk.step * 2 * SIDE),
        texel.y * SIDE + texel.x, int((walk.step.y * SIDE + walk.step.x) * SIDE));
}

vec3 next_point(inout Place at) {
    vec3 point = at.point;
    at.point += at.step;
    return point;
}

// Each step also turns the direction to another face, so that six lookups visit all six.
vec4 next_direction(inout Place at) {
    vec4 direction = vec4(at.point, at.layer);
    at.step = vec3(at.step.yz, -at.step.x);
    at.point = vec3(at.point.yz, -at.point.x) + at.step;
    return direction;
}

// A cube array changes layers only here, since a compiler rounds and clamps each new layer number.
void end_round(inout Place at) {
    at.layer = next_layer(at.layer);
}

// Double steps, sideways and down in turn, leave each load only one coordinate to add and wrap.
ivec2 next_texel(inout Place at, bool is_odd) {
    ivec2 texel = at.texel;
    if (is_odd) at.texel.y = (texel.y + at.double_step.y) & (SIDE - 1);
    else at.texel.x = (texel.x + at.double_step.x) & (SIDE - 1);
    return texel;
}

int next_index(inout Place at) {
    int index = at.index;
    at.index = (index + at.index_step) & (SIDE * SIDE - 1);
    return index;
}
