// What the viewer's passes share. Pictures are packed RGBA8 in buffers, so sRGB codes reach the screen unchanged.
#include "../srgb.glsl"

layout(constant_id = 0) const bool SRGB_TARGET = false;
layout(binding = 0) readonly buffer Pictures { uint pictures[]; };
layout(location = 0) out vec4 shown;

// The index of a pixel in a picture. Past the picture's border, it is that of the nearest pixel.
int place_of(ivec2 pixel, ivec2 size) {
    ivec2 inside = clamp(pixel, ivec2(0), size - 1);
    return inside.y * size.x + inside.x;
}

void show(vec3 codes, float alpha) {
    shown = vec4(SRGB_TARGET ? srgb_to_linear(codes) : codes, alpha);
}
