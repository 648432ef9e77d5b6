// The mean of a square of texels round each pixel, read one by one or four at a time by the bilinear filter.
// Compile with: glslangValidator --target-env vulkan1.1 -o box_blur.comp.spv box_blur.comp
#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 0) const int SIDE = 4;
layout(constant_id = 1) const int STRIDE = 1;

layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) writeonly buffer Output { vec4 pixels[]; };

void main() {
    ivec2 size = textureSize(picture, 0);
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    vec4 sum = vec4(0);
    for (int y = 0; y < SIDE; y += STRIDE)
        for (int x = 0; x < SIDE; x += STRIDE)
            sum += textureLod(picture, (vec2(pixel + ivec2(x, y)) + 0.5 * STRIDE) / vec2(size), 0);
    pixels[pixel.y * size.x + pixel.x] = sum * float(STRIDE * STRIDE) / float(SIDE * SIDE);
}
