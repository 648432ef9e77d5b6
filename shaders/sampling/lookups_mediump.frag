#version 450
#extension GL_GOOGLE_include_directive : require
#define PRECISION mediump
#define HAS_DERIVATIVES
#include "lookups.glsl"
#include "fragment.glsl"
