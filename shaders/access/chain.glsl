// A chain of lookups in one thread. Each texel that it reads decides where the next lookup goes.

layout(binding = 0) uniform sampler2DArray source;
layout(push_constant) uniform Chain {
    uint width, height, layers, first_layer, steps;
} chain;

ivec2 place(uint state) {
    return ivec2((state >> 16) * chain.width >> 16, (state * 0x9E3779B1u >> 16) * chain.height >> 16);
}

struct Link {
    uint state, done, layer;
    ivec2 at;
};

void follow(inout Link link) {
    bool is_bright = texelFetch(source, ivec3(link.at, link.layer), 0).r > 0.5;
    // Both candidates are worked out while the lookup is in flight, so only a comparison and a choice wait for it.
    uint next = (link.state ^ link.state >> 15) * 747796405u + link.done;
    ivec2 if_bright = place(next), if_dark = place(~next);
    link.at = mix(if_dark, if_bright, bvec2(is_bright));
    link.state = mix(~next, next, is_bright);
    link.layer = link.layer + 1 < chain.layers ? link.layer + 1 : 0;
    link.done++;
}

// Returns the last state, which depends on every texel that was read.
uvec4 walk_chain() {
    Link link = Link(1, 0, chain.first_layer, ivec2(0));
    // Some drivers end any loop after 65,535 rounds.
    while (link.done < chain.steps) {
        follow(link); follow(link); follow(link); follow(link);
        follow(link); follow(link); follow(link); follow(link);
    }
    return uvec4(link.state, link.done, link.at);
}
