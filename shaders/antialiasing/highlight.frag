#version 450
// A glossy panel with a bright ring that is thinner than a pixel, like a glint on the rim of a dent.

layout(push_constant) uniform Ring {
    vec2 centre;
    float radius, half_width;
};
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 shaded;

void main() {
    float glint = clamp(2.0 - 2.0 * abs(distance(gl_FragCoord.xy, centre) - radius) / half_width, 0.0, 1.0);
    shaded = vec4(mix(color.rgb, vec3(1.0), glint), color.a);
}
