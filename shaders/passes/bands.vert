#version 450
#extension GL_GOOGLE_include_directive : require
// Six vertices for each band.
#include "layer.glsl"

// A bit for the x and for the y of each vertex. Some compilers would put an array in scratch memory.
const ivec2 CORNER_BITS = ivec2(0x32, 0x2C);

void main() {
    int band = gl_VertexIndex / 6;
    ivec2 corner = (CORNER_BITS >> (gl_VertexIndex % 6)) & 1;
    float row = min(band * BAND_ROWS + (corner.y == 0 ? rows.x : rows.y), frame_height);
    gl_Position = vec4(2 * corner.x - 1, 2.0 * row / frame_height - 1.0, band % 2 == 0 ? depths.x : depths.y, 1.0);
}
