// A rolling terrain, and how much each of three planar projections covers it.
layout(binding = 0) uniform sampler2D albedo;
layout(push_constant) uniform Terrain {
    float steepness;  // The height of the hills.
    float sharpness;  // How quickly one projection gives way to the next.
};
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

vec2 wave() { return 2.0 * fract(uv) - 1.0; }

vec3 terrain_position() { return vec3(uv.x, steepness * dot(wave(), wave()) / 4.0, uv.y); }

vec3 projection_weights() {
    vec3 facing = abs(vec3(steepness * wave().x, 1.0, steepness * wave().y));
    vec3 weights = pow(facing / max(facing.x, max(facing.y, facing.z)) + 1e-6, vec3(sharpness));
    return weights / (weights.x + weights.y + weights.z);
}
