// The sampling kernel as a fragment shader.
#include "sum.glsl"

layout(location = 0) out uvec4 sum;

void main() {
    sum = walk_from(uvec2(gl_FragCoord.xy) - uvec2(0, walk.first_row));
}
