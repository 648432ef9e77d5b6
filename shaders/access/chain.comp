#version 450
#extension GL_GOOGLE_include_directive : require
#include "chain.glsl"

layout(local_size_x = 1) in;
layout(binding = 1) writeonly buffer End { uvec4 end; };

void main() {
    end = walk_chain();
}
