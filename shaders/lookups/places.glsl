// How a thread moves from one lookup to the next.
#include "../sampling/walk.glsl"
#define PRECISION highp
#define OUTPUT_BINDING 1

struct Place {
    vec3 point, step;
    float layer;
    ivec2 texel;
};

// Unfiltered loads read a square of this side. The step in texels comes at run time.
const int SIDE = 64;

Place first_place(uvec2 pixel) {
    vec3 point = first_point(pixel);
    return Place(point, vec3(walk.step, walk.third.w), walk.first_layer, ivec2(floor(point.xy * SIDE)));
}

vec3 next_point(inout Place at) {
    vec3 point = at.point;
    at.point += at.step;
    return point;
}

// Each step also turns the direction to another face, so that six lookups visit all six.
vec4 next_direction(inout Place at) {
    vec4 direction = vec4(next_point(at), at.layer);
    at.point = vec3(at.point.yz, -at.point.x);
    at.step = vec3(at.step.yz, -at.step.x);
    at.layer = next_layer(at.layer);
    return direction;
}

ivec2 next_texel(inout Place at) {
    ivec2 texel = at.texel & (SIDE - 1);
    at.texel += ivec2(walk.step * SIDE);
    return texel;
}

int next_index(inout Place at) {
    ivec2 texel = next_texel(at);
    return texel.y * SIDE + texel.x;
}
