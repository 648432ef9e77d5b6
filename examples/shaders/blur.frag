#version 450
// A horizontal Gaussian blur of nine texels, with one lookup for each.
#include "blur_weights.glsl"

layout(binding = 0) uniform sampler2D picture;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    vec2 size = vec2(textureSize(picture, 0));
    vec2 centre = (floor(uv * size) + 0.5) / size;
    colour = WEIGHTS[0] * textureLod(picture, centre, 0.0);
    for (int texel = 1; texel <= 4; texel++) {
        vec2 offset = vec2(texel / size.x, 0.0);
        colour += WEIGHTS[texel] * (textureLod(picture, centre - offset, 0.0) + textureLod(picture, centre + offset, 0.0));
    }
}
