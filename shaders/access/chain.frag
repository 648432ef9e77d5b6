#version 450
#extension GL_GOOGLE_include_directive : require
#include "chain.glsl"

layout(location = 0) out uvec4 end;

void main() {
    end = walk_chain();
}
