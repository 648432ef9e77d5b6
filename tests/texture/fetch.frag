#version 450
// Copies one level's texels, as the device decodes them, to a float target of the same size.

layout(set = 0, binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Push { int level; };
layout(location = 0) out vec4 texel;

void main() {
    texel = texelFetch(picture, ivec2(gl_FragCoord.xy), level);
}
