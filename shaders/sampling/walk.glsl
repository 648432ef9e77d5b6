// What a thread of the sampling kernel is told. All of it comes at run time, so no lookup can be hoisted or merged.
#extension GL_EXT_control_flow_attributes : require
precision highp float;
precision highp int;

// The lookups in one round of the kernel's loop, a multiple of four. They share the cost of the loop itself.
layout(constant_id = 0) const uint ROUND = 4;

layout(push_constant) uniform Walk {
    vec2 origin, by_x, by_y, step;
    float lod, first_layer, last_layer;
    uint count, pixel_mask, first_row, row_length;
    uint corner;  // The x and y, in 16 bits each, of the first pixel of a dispatch that is part of a grid.
    vec4 third;  // The origin, by_x, by_y and step of a third coordinate.
    float weights[8];  // For each four lookups of a round, 1, or 0 to let a probe see the others alone.
} walk;

vec3 first_point(uvec2 pixel) {
    vec2 position = vec2(pixel & walk.pixel_mask);
    return vec3(walk.origin, walk.third.x) + position.x * vec3(walk.by_x, walk.third.y)
        + position.y * vec3(walk.by_y, walk.third.z);
}

// This takes two operations, where a comparison and a choice would take three.
float next_layer(float layer) {
    float goes_on = float(layer < walk.last_layer);
    return layer * goes_on + goes_on;
}
