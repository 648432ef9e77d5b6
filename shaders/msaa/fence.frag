#version 450
// A wire fence, cut out by alpha. Whole numbers keep the alpha exact; fence_alpha() in the reference is the same.

layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 shaded;

void main() {
    uvec2 pixel = uvec2(gl_FragCoord.xy);
    ivec2 from_wire = abs(ivec2(uvec2(5 * pixel.x + 3 * pixel.y, 3 * pixel.x + 115 * pixel.y) % 120) - 60);
    shaded = vec4(color.rgb, float(clamp(12 - min(from_wire.x, from_wire.y), 0, 8)) * 0.125);
}
