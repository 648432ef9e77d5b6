#version 450
// A Gaussian blur of nine texels along one direction.
#include "lookup.glsl"

void main() {
    colour = vec4(0.0);
    for (int step = -4; step <= 4; step++) colour += WEIGHTS[abs(step)] * neighbour(step * direction);
}
