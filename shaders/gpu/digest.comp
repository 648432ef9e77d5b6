#version 450
// Adds up a hash of every word of a buffer. The sum does not depend on the words' order.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Data { uvec4 data[]; };
layout(binding = 1) buffer Digests { uint digests[]; };
layout(push_constant) uniform Push { uint slot; };

shared uint group_sum;

void main() {
    if (gl_LocalInvocationIndex == 0) group_sum = 0;
    barrier();
    uvec4 sum = uvec4(0);
    uint threads = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    uint count = data.length();
    for (uint index = gl_GlobalInvocationID.x; index < count; index += threads) {
        uvec4 words = data[index];
        sum += words ^ (words >> 15);
    }
    atomicAdd(group_sum, sum.x + sum.y + sum.z + sum.w);
    barrier();
    if (gl_LocalInvocationIndex == 0) atomicAdd(digests[slot], group_sum);
}
