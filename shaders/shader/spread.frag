#version 450
// Fills a multisampled texture for a user's shader from a picture of the same size.

layout(binding = 0) uniform sampler2D picture;
layout(location = 0) out vec4 colour;

void main() {
    colour = texelFetch(picture, ivec2(gl_FragCoord.xy), 0);
}
