#version 450
#extension GL_GOOGLE_include_directive : require
// Chooses each instance's level by its size on screen, culls it with that level's box, and counts what is left.
#include "lists.glsl"

layout(binding = 3) readonly buffer Instances { vec4 instances[]; };
layout(push_constant) uniform Push {
    vec4 planes[6];
    vec3 eye;
    float scale;
    uint instance_count, level_count, first_chunk;
};
layout(constant_id = 0) const bool ORTHOGRAPHIC = false;
layout(constant_id = 1) const bool CULLS = true;
layout(constant_id = 2) const bool SELECTS = true;
layout(constant_id = 3) const bool FADES = true;

shared uint count, level_counts[MOST_LEVELS];

bool in_view(vec4 instance, uint level) {
    vec3 centre = instance.xyz + instance.w * levels[level].box_centre;
    vec3 extents = instance.w * levels[level].box_extents;
    float least = 1.0;
    for (int side = 0; side < 6; side++) {
        least = min(least, dot(planes[side].xyz, centre) + planes[side].w + dot(extents, abs(planes[side].xyz)));
    }
    return least > 0.0;
}

void list(uint in_chunk, vec4 instance, uint level, int fade) {
    if (!CULLS || in_view(instance, level)) {
        atomicAdd(level_counts[level], 1);
        uint slot = 2 * CHUNK * (first_chunk + gl_WorkGroupID.x) + atomicAdd(count, 1);
        chosen[slot] = in_chunk | (uint(fade) & 0xFF) << 16 | level << 24;
    }
}

// The level comes first, and then the cull with that level's own box.
void choose(uint in_chunk, vec4 instance) {
    // Without SELECTS the distance is 0, which gives level 0. SwiftShader miscompiles a constant branch round this.
    float away = SELECTS ? scale * (ORTHOGRAPHIC ? 1.0 : distance(eye, instance.xyz)) / instance.w : 0.0;
    if (away <= levels[level_count - 1].reach) {
        uint level = 0;
        for (uint each = 0; SELECTS && each + 1 < level_count; each++) level += uint(away > levels[each].reach);
        float remaining = (levels[level].reach - away) / levels[level].fade_range;
        int fade = 0;
        if (FADES && remaining < 1.0) {
            fade = clamp(int((1.0 + sin(radians(90.0) * remaining)) * 127.0 + 0.5), 128, 254) - 127;
        }
        list(in_chunk, instance, level, fade);
        // The byte is negated, not the share: packing a share and its negative rounds both ties upwards.
        if (fade != 0 && level + 1 < level_count) list(in_chunk, instance, level + 1, -fade);
    }
}

void main() {
    uint lane = gl_LocalInvocationIndex, chunk = first_chunk + gl_WorkGroupID.x;
    if (lane == 0) count = 0;
    if (lane < MOST_LEVELS) level_counts[lane] = 0;
    barrier();
    uint size = min(CHUNK, instance_count - CHUNK * chunk);
    for (uint in_chunk = lane; in_chunk < size; in_chunk += gl_WorkGroupSize.x) {
        choose(in_chunk, instances[CHUNK * chunk + in_chunk]);
    }
    barrier();
    if (lane == 0) chunks[chunk].count = count;
    if (lane < MOST_LEVELS && level_counts[lane] != 0) {
        chunks[chunk].first[lane] = atomicAdd(totals[lane], level_counts[lane]);
    }
}
