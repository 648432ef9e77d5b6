#version 450
#extension GL_GOOGLE_include_directive : require
// Groups the chosen entries by level, with the fade where the level was, and writes the indirect draws: one per level,
// for each of the parts in which the frame is drawn.
#include "lists.glsl"

struct Draw { uint index_count, instance_count, first_index, vertex_offset, first_instance; };

layout(binding = 3) writeonly buffer Entries { uint entries[]; };
layout(binding = 4) writeonly buffer Draws { Draw draws[]; };
layout(push_constant) uniform Push { uint first_chunk, parts; };

shared uint cursors[MOST_LEVELS];

void main() {
    uint lane = gl_LocalInvocationIndex, chunk = first_chunk + gl_WorkGroupID.x;
    if (lane < levels.length()) {
        uint first = 0;
        for (uint level = 0; level < lane; level++) first += totals[level];
        cursors[lane] = first + chunks[chunk].first[lane];
        if (chunk < parts) {
            uint share = (totals[lane] + parts - 1) / parts, before = min(chunk * share, totals[lane]);
            draws[chunk * levels.length() + lane] = Draw(
                levels[lane].index_count, min(share, totals[lane] - before), levels[lane].first_index, 0, first + before);
        }
    }
    barrier();
    uint count = chunks[chunk].count;
    for (uint index = lane; index < count; index += gl_WorkGroupSize.x) {
        uint entry = chosen[2 * CHUNK * chunk + index];
        entries[atomicAdd(cursors[entry >> 24], 1)] = CHUNK * chunk + (entry & 0xFFFF) | entry >> 16 << 24;
    }
}
