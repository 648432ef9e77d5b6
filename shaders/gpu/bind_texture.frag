#version 450
// Reads one texel, so that the draw has the whole texture bound.

layout(binding = 0) uniform sampler2DArray picture;
layout(location = 0) out vec4 texel;

void main() {
    texel = texelFetch(picture, ivec3(0), 0);
}
