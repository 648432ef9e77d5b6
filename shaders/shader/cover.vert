#version 450
// The triangle that covers the frame for a user's fragment shader. Its corners carry their own perspective.

layout(location = 0) in vec4 position;
layout(location = 1) in vec2 corner_uv;
layout(location = 0) out vec2 uv;

void main() {
    gl_Position = position;
    uv = corner_uv;
}
