#version 450
// Combines a G-buffer's attachments, so that every channel of each one counts.
// Variants: INPUTS_2 INPUTS_4 TEXTURES_2 TEXTURES_4

#if defined(INPUTS_2) || defined(INPUTS_4)
#define ATTACHMENT(N, NAME) layout(input_attachment_index = N, binding = N) uniform subpassInput NAME
#define READ(NAME) subpassLoad(NAME)
#else
#define ATTACHMENT(N, NAME) layout(binding = N) uniform sampler2D NAME
#define READ(NAME) texelFetch(NAME, ivec2(gl_FragCoord.xy), 0)
#endif

// Each G-buffer gets a shader of its own, as in an engine. Given one shader for two, a driver may reuse code that it
// compiled for the formats of the other's input attachments.
layout(constant_id = 0) const int GBUFFER_BITS = 0;

ATTACHMENT(0, albedo);
ATTACHMENT(1, diffuse);
#if defined(INPUTS_4) || defined(TEXTURES_4)
ATTACHMENT(2, specular);
ATTACHMENT(3, emission);
#define ADDED_LIGHT (0.25 * (READ(specular) + READ(emission)))
#else
#define ADDED_LIGHT 0.0
#endif
layout(location = 0) out vec4 lit;

void main() {
    lit = 0.5 * READ(albedo) * READ(diffuse) + ADDED_LIGHT;
}
