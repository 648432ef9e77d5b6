#version 450
// A flat colour, with detail finer than a pixel that only per-sample shading can see.

layout(constant_id = 0) const bool STRIPED = false;
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 shaded;

void main() {
    // The stripe ends between two sixteenths, so that no standard sample position lies on its edge.
    bool in_stripe = STRIPED && fract(gl_FragCoord.x) < 7.5 / 16.0;
    shaded = in_stripe ? vec4(0.5 * color.rgb, color.a) : color;
}
