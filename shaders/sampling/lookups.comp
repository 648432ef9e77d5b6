#version 450
#extension GL_GOOGLE_include_directive : require
#define PRECISION highp
#include "lookups.glsl"
#include "compute.glsl"
