// The sampling kernel. A thread walks over the texture and adds up what it reads.
// The including file gives the type Place, `Place first_place(uvec2 pixel)`, `vec4 look_up(inout Place at, bool is_odd)`
// and `void end_round(inout Place at)`.

// Returns the sum's four floats. Their low bytes hold a tag that says which thread ran, and for how many lookups.
uvec4 walk_from(uvec2 pixel) {
    Place at = first_place(pixel);
    vec4 sum = vec4(0.0);
    uint done = 0;
    for (uint in_rounds = walk.count / ROUND * ROUND; done < in_rounds; done += ROUND) {
        // SwiftShader does not unroll this loop, and runs it faster with the test at its end.
        uint index = 0;
        [[unroll]] do {
            // Four lookups in flight at once hide the latency of memory.
            PRECISION vec4 a = look_up(at, false), b = look_up(at, true), c = look_up(at, false), d = look_up(at, true);
            PRECISION vec4 four = (a + b) + (c + d);
            sum += four * walk.weights[index];
        } while (++index < ROUND / 4);
        end_round(at);
    }
    for (; done < walk.count; done++) sum += look_up(at, done % 2 == 1);

    uint thread_tag = done << 22 | pixel.y << 11 | pixel.x;
    return floatBitsToUint(sum) & ~0xFFu | uvec4(thread_tag) >> uvec4(0, 8, 16, 24) & 0xFFu;
}
