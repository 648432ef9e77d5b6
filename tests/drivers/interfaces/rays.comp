#version 460
#extension GL_EXT_ray_query : require
layout(local_size_x = 64) in;
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Hits { uint hit; };

void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 255, vec3(0), 0, vec3(1), 9);
    rayQueryProceedEXT(query);
    hit = rayQueryGetIntersectionTypeEXT(query, true);
}
