// The filters weigh a frame's texels themselves. A sampler's 8-bit weights would let no check be as tight.

vec4 texel_at(sampler2D image, ivec2 pixel) {
    return texelFetch(image, clamp(pixel, ivec2(0), textureSize(image, 0) - 1), 0);
}
