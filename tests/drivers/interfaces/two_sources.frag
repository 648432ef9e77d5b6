#version 450
layout(location = 0) in vec4 tint;
layout(location = 0, index = 0) out vec4 colour;
layout(location = 0, index = 1) out vec4 weight;

void main() {
    colour = tint;
    weight = sqrt(tint);
}
