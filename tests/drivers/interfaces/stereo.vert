#version 450
#extension GL_EXT_multiview : require
layout(location = 0) in vec3 position;
layout(location = 3) in uvec2 bones;
layout(location = 4) in mat4 model;
layout(binding = 0) uniform Views { mat4 matrices[8]; };
layout(location = 1) out vec3 world;

void main() {
    world = (matrices[bones.y] * model * vec4(position, 1)).xyz;
    gl_Position = matrices[gl_ViewIndex] * vec4(position, 1);
}
