#version 450
// One lookup per pixel, with coordinates, gradients and LOD from a table that has two texels for each 2x2 quad.

layout(constant_id = 0) const bool IMPLICIT = false;

layout(binding = 0) uniform sampler2D image;
// The table is not a storage buffer: some drivers give helper invocations zeros from one, which spoils derivatives.
layout(binding = 1) uniform sampler2D table;
layout(location = 0) out vec4 color;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 origin_and_lod = texelFetch(table, ivec2(pixel.x & ~1, pixel.y / 2), 0);
    vec4 gradients = texelFetch(table, ivec2(pixel.x | 1, pixel.y / 2), 0);
    vec2 uv = origin_and_lod.xy + float(pixel.x & 1) * gradients.xy + float(pixel.y & 1) * gradients.zw;
    color = IMPLICIT ? texture(image, uv) : textureLod(image, uv, origin_and_lod.z);
}
