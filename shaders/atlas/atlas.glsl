// Finds a point of a face's own sprite. On a sprite, tex_coord = start + face_uv * scale.

layout(constant_id = 0) const bool FROM_DERIVATIVES = false;

layout(binding = 0) uniform sampler2D atlas;
layout(push_constant) uniform Push { vec2 sprite_size; };
layout(location = 0) in vec2 tex_coord;
layout(location = 1) in vec2 face_uv;
layout(location = 2) flat in vec2 point;

vec2 known_scale() {
    return sprite_size / vec2(textureSize(atlas, 0));
}

// Both screen axes count, since a coordinate may not change at all along one of them.
vec2 squared_slopes(vec2 uv) {
    vec2 by_x = dFdx(uv), by_y = dFdy(uv);
    return by_x * by_x + by_y * by_y;
}

vec2 recovered_scale() {
    return sqrt(squared_slopes(tex_coord) / squared_slopes(face_uv));
}

vec2 point_in_atlas() {
    vec2 scale;
    if (FROM_DERIVATIVES) scale = recovered_scale();
    else scale = known_scale();
    return tex_coord + (point - face_uv) * scale;
}
