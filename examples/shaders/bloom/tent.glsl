// A 3x3 tent of bilinear lookups, a texel apart.
vec4 tent(sampler2D picture, vec2 uv) {
    vec2 texel = 1.0 / vec2(textureSize(picture, 0));
    vec4 sum = vec4(0.0);
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) sum += (2 - abs(x)) * (2 - abs(y)) * textureLod(picture, uv + texel * vec2(x, y), 0.0);
    }
    return sum / 16.0;
}
