#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 64) in;
layout(buffer_reference) buffer Colours { vec4 values[]; };
layout(push_constant) uniform Addresses { Colours colours; };
layout(binding = 0) uniform sampler2D pictures[];

void main() {
    uint index = gl_GlobalInvocationID.x;
    colours.values[index] = textureLod(pictures[nonuniformEXT(index)], vec2(0.5), 0);
}
