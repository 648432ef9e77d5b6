#version 450
layout(location = 0) in vec3 direction;
layout(location = 1) flat in ivec2 texel;
layout(location = 2) in mat3 basis;
layout(location = 5) in Surface { vec2 uv[2]; float depth; } surface;
layout(set = 1, binding = 4) uniform samplerCube sky;
layout(set = 2, binding = 0) uniform sampler2DMS resolved;
layout(set = 2, binding = 1) uniform sampler2DShadow shadows[3];
layout(location = 0) out vec4 colour;
layout(location = 2) out uint material;

void main() {
    colour = texture(sky, basis * direction) + texelFetch(resolved, texel, 1);
    colour *= texture(shadows[2], vec3(surface.uv[0] + surface.uv[1], surface.depth));
    material = uint(texel.x);
    gl_FragDepth = surface.depth;
}
