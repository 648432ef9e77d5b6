#version 450
// Reads one texel, so that the draw has the whole texture bound.
// Variants: LAYERS VOLUME CUBE CUBE_ARRAY

#if defined(CUBE_ARRAY)
layout(binding = 0) uniform samplerCubeArray picture;
#define vec3 vec4
#elif defined(CUBE)
layout(binding = 0) uniform samplerCube picture;
#elif defined(VOLUME)
layout(binding = 0) uniform sampler3D picture;
#else
layout(binding = 0) uniform sampler2DArray picture;
#endif
layout(location = 0) out vec4 texel;

void main() {
    texel = textureLod(picture, vec3(1.0), 0.0);
}
