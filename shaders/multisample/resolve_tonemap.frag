#version 450
// Averages tone-mapped samples and maps the mean back, so that one very bright sample cannot swamp an edge.

layout(constant_id = 0) const int SAMPLES = 4;
layout(binding = 0) uniform sampler2DMS samples;
layout(location = 0) out vec4 resolved;

void main() {
    vec4 sum = vec4(0.0);
    for (int index = 0; index < SAMPLES; index++) {
        vec4 color = texelFetch(samples, ivec2(gl_FragCoord.xy), index);
        sum += vec4(color.rgb / (1.0 + color.rgb), color.a);
    }
    vec4 mean = sum / float(SAMPLES);
    resolved = vec4(mean.rgb / (1.0 - mean.rgb), mean.a);
}
