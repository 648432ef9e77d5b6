#version 450
#extension GL_GOOGLE_include_directive : require
// Variants: CUBE CUBE_ARRAY VOLUME SHADOW GATHER GATHER_OFFSET GATHER_OFFSETS FETCH TEXEL_BUFFER STORAGE_BUFFER
// Variants: IMAGE_RGBA8 IMAGE_RGBA16F IMAGE_RGBA32F IMAGE_R32F
#include "places.glsl"
#include "kinds.glsl"
#include "../sampling/compute.glsl"
