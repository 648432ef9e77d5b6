#version 450
// Vertices that are in clip space already, with one colour per primitive.

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 vertex_color;
layout(location = 0) flat out vec4 color;

void main() {
    gl_Position = vec4(position, 1.0);
    color = vertex_color;
}
