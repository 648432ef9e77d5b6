#version 450
layout(input_attachment_index = 2, binding = 0) uniform subpassInputMS albedo;
layout(location = 0) out vec4 colour;

void main() { colour = subpassLoad(albedo, gl_SampleID); }
