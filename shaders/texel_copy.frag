#version 450
// Copies a texture of the frame's size, moved left by some texels, which come back in on the right.

layout(constant_id = 0) const int SHIFT = 0;
layout(binding = 0) uniform sampler2D source;
layout(location = 0) out vec4 texel;

void main() {
    ivec2 place = ivec2(gl_FragCoord.xy) + ivec2(SHIFT, 0);
    if (SHIFT != 0 && place.x >= textureSize(source, 0).x) place.x -= textureSize(source, 0).x;
    texel = texelFetch(source, place, 0);
}
