#version 450
// Places one level of the mesh at each of that level's entries.

layout(location = 0) in vec3 position;
layout(binding = 0) readonly buffer Instances { vec4 instances[]; };
layout(binding = 1) readonly buffer Entries { uint entries[]; };
layout(push_constant) uniform Push {
    mat4 to_clip;
    uint level;
};
layout(location = 0) flat out uint name;
layout(location = 1) flat out int fade;
layout(location = 2) out vec3 on_mesh;

void main() {
    uint entry = entries[gl_InstanceIndex];
    // An entry that a faulty driver left poisoned must fail the check, not read outside the buffer.
    vec4 instance = instances[min(entry & 0xFFFFFF, instances.length() - 1)];
    vec4 clip = to_clip * vec4(instance.xyz + instance.w * position, 1.0);
    // Depth grows evenly with distance, so that far instances never tie and their order cannot matter.
    gl_Position = vec4(clip.xy, clip.z * clip.w, clip.w);
    name = entry & 0xFFFFFF | (level + 1) << 24;
    fade = int(entry) >> 24;
    on_mesh = position;
}
