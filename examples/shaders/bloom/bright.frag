#version 450
// Halves the picture, and keeps the light above a threshold.

layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Bright { float threshold; };
layout(location = 0) out vec4 colour;

void main() {
    ivec2 corner = 2 * ivec2(gl_FragCoord.xy), last = textureSize(picture, 0) - 1;
    vec4 sum = vec4(0.0);
    for (int texel = 0; texel < 4; texel++) sum += texelFetch(picture, min(corner + ivec2(texel % 2, texel / 2), last), 0);
    colour = max(sum / 4.0 - threshold, 0.0);
}
