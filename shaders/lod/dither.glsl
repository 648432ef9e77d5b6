// A fade byte n above 0 keeps n of 127 pixels, -n keeps the others, and 0 keeps all.

uint spread_nibble(uint bits) {
    bits = (bits | bits << 2) & 0x33;
    return (bits | bits << 1) & 0x55;
}

bool is_kept(int fade) {
    uvec2 pixel = uvec2(gl_FragCoord.xy) & 15;
    uint bayer = bitfieldReverse(spread_nibble(pixel.x ^ pixel.y) | spread_nibble(pixel.y) << 1) >> 24;
    int threshold = int(bayer * 127 >> 8);
    return fade > 0 ? threshold < fade : threshold >= -fade;
}
