#version 450
// A Gaussian blur of 9x9 texels in one pass, with 81 lookups.
#include "lookup.glsl"

void main() {
    colour = vec4(0.0);
    for (int y = -4; y <= 4; y++) {
        for (int x = -4; x <= 4; x++) colour += WEIGHTS[abs(x)] * WEIGHTS[abs(y)] * neighbour(ivec2(x, y));
    }
}
