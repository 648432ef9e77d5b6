#version 450
// A plane with a repeating texture, or with two materials, sampled in one of several ways.

layout(constant_id = 0) const int TECHNIQUE = 0;
layout(constant_id = 1) const bool FINE = false;
// Whether to write the two gradient vectors in place of the colour.
layout(constant_id = 2) const bool SHOW_GRADIENTS = false;
const int WRAP_IMPLICIT = 0, REPEAT_SAMPLER = 1, CONTINUOUS_GRADIENTS = 2, WRAPPED_GRADIENTS = 3, FIXED_MIP = 4;
const int BRANCH_IMPLICIT = 5, SELECT_IMPLICIT = 6, BRANCH_HOISTED = 7;

layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Push {
    mat3 to_texture;
    vec4 disc_tint;
    float disc_radius, disc_scale;
};
layout(location = 0) out vec4 color;

vec4 gradients_of(vec2 uv) {
    return FINE ? vec4(dFdxFine(uv), dFdyFine(uv)) : vec4(dFdxCoarse(uv), dFdyCoarse(uv));
}

vec4 sample_implicit(vec2 uv) {
    return SHOW_GRADIENTS ? vec4(dFdx(uv), dFdy(uv)) : texture(picture, uv);
}

vec4 sample_explicit(vec2 uv, vec4 gradients) {
    return SHOW_GRADIENTS ? gradients : textureGrad(picture, uv, gradients.xy, gradients.zw);
}

vec4 one_material(vec2 uv) {
    vec2 wrapped = fract(uv);
    if (TECHNIQUE == WRAP_IMPLICIT) return sample_implicit(wrapped);
    if (TECHNIQUE == REPEAT_SAMPLER) return sample_implicit(uv);
    if (TECHNIQUE == CONTINUOUS_GRADIENTS) return sample_explicit(wrapped, gradients_of(uv));
    if (TECHNIQUE == WRAPPED_GRADIENTS) return sample_explicit(wrapped, gradients_of(wrapped));
    return textureLod(picture, wrapped, 0.0);
}

vec4 two_materials(vec2 uv) {
    vec2 from_centre = fract(uv) - 0.5;
    bool in_disc = dot(from_centre, from_centre) < disc_radius * disc_radius;
    vec4 tint = SHOW_GRADIENTS ? vec4(1.0) : disc_tint;

    if (TECHNIQUE == SELECT_IMPLICIT) {
        return sample_implicit(in_disc ? uv.yx * disc_scale : uv) * (in_disc ? tint : vec4(1.0));
    }
    if (TECHNIQUE == BRANCH_IMPLICIT) {
        // This is the mistake: where a quad's lanes diverge, neither side has the neighbours that a derivative needs.
        if (in_disc) return sample_implicit(uv.yx * disc_scale) * tint;
        return sample_implicit(uv);
    }
    vec2 disc_uv = uv.yx * disc_scale;
    vec4 gradients = gradients_of(uv), disc_gradients = gradients_of(disc_uv);
    if (in_disc) return sample_explicit(disc_uv, disc_gradients) * tint;
    return sample_explicit(uv, gradients);
}

void main() {
    vec3 projective = to_texture * vec3(gl_FragCoord.xy, 1.0);
    vec2 uv = projective.xy / projective.z;
    if (TECHNIQUE < BRANCH_IMPLICIT) color = one_material(uv);
    else color = two_materials(uv);
}
