#version 450
// Passes on faces in clip space, with where each lies in the atlas and the chosen point of its sprite.

layout(location = 0) in vec4 position;
layout(location = 1) in vec4 tex_coord_and_face_uv;
layout(location = 2) in vec2 chosen_point;
layout(location = 0) out vec2 tex_coord;
layout(location = 1) out vec2 face_uv;
layout(location = 2) flat out vec2 point;

void main() {
    gl_Position = position;
    tex_coord = tex_coord_and_face_uv.xy;
    face_uv = tex_coord_and_face_uv.zw;
    point = chosen_point;
}
