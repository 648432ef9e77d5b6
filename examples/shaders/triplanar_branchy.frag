#version 450
// Triplanar mapping that skips faint projections. Gradients are taken first, since they are undefined in a branch.
#include "terrain.glsl"

void main() {
    vec3 position = terrain_position(), weights = projection_weights();
    const float FAINT = 1.0 / 1024.0;
    vec3 by_x = dFdx(position), by_y = dFdy(position);
    colour = vec4(0.0);
    if (weights.x > FAINT) colour += weights.x * textureGrad(albedo, position.zy, by_x.zy, by_y.zy);
    if (weights.y > FAINT) colour += weights.y * textureGrad(albedo, position.xz, by_x.xz, by_y.xz);
    if (weights.z > FAINT) colour += weights.z * textureGrad(albedo, position.xy, by_x.xy, by_y.xy);
}
