#version 450
// Triplanar mapping, which always blends three lookups.
#include "terrain.glsl"

void main() {
    vec3 position = terrain_position(), weights = projection_weights();
    colour = weights.x * texture(albedo, position.zy) + weights.y * texture(albedo, position.xz)
        + weights.z * texture(albedo, position.xy);
}
