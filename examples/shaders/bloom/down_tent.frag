#version 450
// Halves a picture with nine lookups.
#include "tent.glsl"

layout(binding = 0) uniform sampler2D finer;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() { colour = tent(finer, uv); }
