#version 450
// Vertices that are in clip space already, moved by the frame's jitter.

layout(push_constant) uniform Frame {
    layout(offset = 80) vec2 jitter;  // The fragment shaders' constants come first.
};
layout(location = 0) in vec3 position;
layout(location = 1) in vec4 vertex_color;
layout(location = 0) flat out vec4 color;

void main() {
    gl_Position = vec4(position.xy + jitter, position.z, 1.0);
    color = vertex_color;
}
