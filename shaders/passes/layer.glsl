// One layer of a frame: bands across its whole width, each at a depth of its own.

const int BAND_ROWS = 32, CONTENT_SIDE = 256;

layout(push_constant) uniform Layer {
    ivec2 shift;
    // The first row that is covered in each band, and the row after the last.
    ivec2 rows;
    // The depths of the even and of the odd bands.
    vec2 depths;
    float gain, frame_height;
};
