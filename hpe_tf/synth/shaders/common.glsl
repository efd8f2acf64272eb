#version 330 core
// The start of every shader. The scene has y up and the camera on the z axis; colours are linear.

const float TILES = 8.0;  // along each side of an atlas
const float SKIN_MEAN = 160.0 / 255.0;
const float INVISIBLE = 0.03;

layout(std140) uniform View {
    mat4 head;
    mat4 shoulders;
    mat4 projection;
    mat4 to_light;
    mat4 ambient_forms[3];
    vec3 key_direction;
    float softness;
    vec3 key_colour;
    float tone_contrast;
    vec3 rim_direction;
    float tile_column;
    vec3 rim_colour;
    float tile_row;
};

layout(std140) uniform Material {
    float specular;
    float shininess;
    float opacity;
    float greyness;
    vec2 noise_offset;
    float contrast;
    float mottling;
    vec3 hair_colour;
    float scalp;
    vec3 lip_tint;
    float freckles;
    vec4 wrinkles;
};

// What surface.vert passes on.
#define SURFACE Surface { vec4 v_normal_openness, v_uv_masks; vec3 v_colour, v_ambient, v_shadow; }

uniform sampler2D image;
uniform sampler2D noise;
uniform sampler2D wrinkle_map;
uniform sampler2DShadow shadow_map;

// Blend between turning with the head and staying with the shoulders.
vec3 posed(vec4 vector, float follow) {
    return mix((shoulders * vector).xyz, (head * vector).xyz, follow);
}

// The share of the key light that reaches a place in the shadow atlas. Jitter hides that there are only two samples.
float sunlit(vec3 place, vec2 jitter) {
    vec3 offset = vec3(softness * jitter, 0.0);
    return 0.5 * (texture(shadow_map, place + offset) + texture(shadow_map, place - offset));
}

// Light reflected by the surface itself: the key light's highlight, and the surroundings at grazing angles.
vec3 sheen(vec3 normal, float lit, vec3 ambient) {
    vec3 halfway = normalize(key_direction + vec3(0.0, 0.0, 1.001));
    float aligned = clamp(dot(normal, halfway), 0.0, 1.0);
    float highlight = exp2(1.5 * shininess * (aligned - 1.0));  // close to a power, and cheaper
    float grazing = 1.0 - clamp(normal.z, 0.0, 1.0);
    grazing *= grazing;
    float facing = clamp(4.0 * dot(normal, key_direction), 0.0, 1.0);
    return specular * (key_colour * (lit * facing * highlight) + ambient * (0.08 + 0.8 * grazing * grazing));
}

// As a camera does: roll off the highlights, encode with a gamma of 2 and apply an S curve. Then premultiply.
vec4 develop(vec3 light, float alpha) {
    light = max(light, 0.0);
    vec3 tone = min(sqrt(light * inversesqrt(0.8 + 0.85 * light * light)), 1.0);
    return vec4(mix(tone, tone * tone * (3.0 - 2.0 * tone), tone_contrast) * alpha, alpha);
}
