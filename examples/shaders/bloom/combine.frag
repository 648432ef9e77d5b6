#version 450
// Adds the glow to the picture.

layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform sampler2D glow;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    vec4 scene = texelFetch(picture, min(ivec2(gl_FragCoord.xy), textureSize(picture, 0) - 1), 0);
    colour = vec4(scene.rgb + textureLod(glow, uv, 0.0).rgb, 1.0);
}
