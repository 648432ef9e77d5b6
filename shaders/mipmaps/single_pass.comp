#version 450
#extension GL_GOOGLE_include_directive : require
// Makes up to 12 levels in one dispatch. Each work group reduces 64x64 texels by six levels, to one. The group that
// finishes last then does the same to level 6. A texel is the mean of 2x2, so an odd side loses its last texels.
#include "stored.glsl"

const int SIDE = 16, TILE = 4 * SIDE, STAGE_LEVELS = 6;

layout(local_size_x = SIDE, local_size_y = SIDE) in;
layout(binding = 0) uniform sampler2D top;
layout(binding = 1) writeonly uniform image2D levels[2 * STAGE_LEVELS];
// Other work groups write what the last one reads, so this must bypass any cache that only one core sees.
layout(binding = 2) coherent buffer HandOver { vec4 level_6[TILE * TILE]; };
layout(binding = 3) buffer Counter { uint groups_done; };
layout(push_constant) uniform Push { ivec2 top_size; int last_level; };

shared vec4 means[SIDE][SIDE];
shared bool is_last_group;

ivec2 size_of(int level) {
    return max(top_size >> level, 1);
}

// How far the second texel of a pair lies from the first. A side of one texel pairs that texel with itself.
ivec2 pair_step(int level) {
    return min(size_of(level) - 1, 1);
}

// Each index is a constant, since a device need not allow any other.
#define STORE(LEVEL) case LEVEL: imageStore(levels[LEVEL - 1], texel, value); break;

void store(int level, ivec2 texel, vec4 mean) {
    if (level > last_level || any(greaterThanEqual(texel, size_of(level)))) return;
    if (level == STAGE_LEVELS) level_6[texel.y * TILE + texel.x] = mean;
    vec4 value = stored(mean);
    switch (level) {
        STORE(1) STORE(2) STORE(3) STORE(4) STORE(5) STORE(6) STORE(7) STORE(8) STORE(9) STORE(10) STORE(11) STORE(12)
    }
}

vec4 load(int level, ivec2 texel) {
    texel = min(texel, size_of(level) - 1);
    return level == 0 ? texelFetch(top, texel, 0) : level_6[texel.y * TILE + texel.x];
}

vec4 make_from_memory(int level, ivec2 texel) {
    vec4 sum = vec4(0.0);
    for (int corner = 0; corner < 4; corner++) sum += load(level - 1, 2 * texel + ivec2(corner & 1, corner >> 1));
    store(level, texel, sum / 4.0);
    return sum / 4.0;
}

void reduce_tile(int first, ivec2 tile) {
    ivec2 thread = ivec2(gl_LocalInvocationID.xy), texel = tile * SIDE + thread;
    vec4 mean = vec4(0.0);
    for (int corner = 0; corner < 4; corner++)
        mean += make_from_memory(first + 1, 2 * texel + pair_step(first + 1) * ivec2(corner & 1, corner >> 1)) / 4.0;
    store(first + 2, texel, mean);

    for (int level = first + 3, side = SIDE / 2; side > 0; level++, side /= 2) {
        if (all(lessThan(thread, ivec2(2 * side)))) means[thread.y][thread.x] = mean;
        barrier();
        if (all(lessThan(thread, ivec2(side)))) {
            ivec2 near = 2 * thread, far = near + pair_step(level - 1);
            mean = (means[near.y][near.x] + means[near.y][far.x] + means[far.y][near.x] + means[far.y][far.x]) / 4.0;
            store(level, tile * side + thread, mean);
        }
        barrier();
    }
}

void main() {
    reduce_tile(0, ivec2(gl_WorkGroupID.xy));
    if (last_level <= STAGE_LEVELS) return;

    // Thread 0 wrote the group's texel of level 6. The barriers order that before its count, and the last count
    // before the reads.
    if (gl_LocalInvocationIndex == 0) {
        memoryBarrierBuffer();
        is_last_group = atomicAdd(groups_done, 1) == gl_NumWorkGroups.x * gl_NumWorkGroups.y - 1;
        memoryBarrierBuffer();
    }
    barrier();
    if (!is_last_group) return;
    memoryBarrierBuffer();
    if (gl_LocalInvocationIndex == 0) atomicExchange(groups_done, 0);
    reduce_tile(STAGE_LEVELS, ivec2(0));
}
