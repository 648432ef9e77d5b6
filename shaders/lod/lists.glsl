// What the two compute passes share. One work group takes one chunk of the instances in both.

layout(local_size_x = 128) in;
const uint CHUNK = 1024, MOST_LEVELS = 8;

struct Level {
    vec3 box_centre;
    float reach;  // The level's greatest distance, for an instance one unit wide.
    vec3 box_extents;
    float fade_range;
    uint first_index, index_count;
};
struct Chunk {
    uint count;
    uint first[MOST_LEVELS];  // Where the chunk's entries start, within each level's.
};

layout(binding = 0) readonly buffer Levels { Level levels[]; };
layout(binding = 1) buffer Tally {
    uint totals[MOST_LEVELS];
    Chunk chunks[];
};
// Each chunk has room for two entries per instance: the instance in the low 24 bits, and the level in the high 8.
// The chunk implies the instance's upper bits, so the fade byte travels in the top 8 of the 24.
layout(binding = 2) buffer Chosen { uint chosen[]; };
