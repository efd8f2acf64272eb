// Light that varies slowly is computed here, as there are fewer vertices than fragments.
in vec3 position;
in vec3 normal;
in vec2 uv;
in vec3 colour;
in float follow;
in float openness;
in vec2 masks;

out SURFACE;

const float SHADOW_LIFT = 0.06;  // along the normal, so that a surface does not shade itself
const float SHADOW_BIAS = 0.003;

void main() {
    vec3 point = posed(vec4(position, 1.0), follow);
    vec4 n = vec4(posed(vec4(normal, 0.0), follow), 1.0);
    gl_Position = projection * vec4(point, 1.0);

    vec3 surroundings = vec3(dot(n, ambient_forms[0] * n), dot(n, ambient_forms[1] * n), dot(n, ambient_forms[2] * n));
    vec3 rim = rim_colour * (openness * max(dot(n.xyz, rim_direction), 0.0));
    v_ambient = (max(surroundings, 0.01) + rim) * openness;

    vec3 place = 0.5 + 0.5 * (to_light * vec4(point + SHADOW_LIFT * n.xyz, 1.0)).xyz;
    vec2 on_tile = clamp(place.xy, 0.04, 0.96);
    float beyond = distance(place.xy, on_tile);  // What the map does not cover moves towards the light, and is lit.
    v_shadow = vec3((on_tile + vec2(tile_column, tile_row)) / TILES, place.z - SHADOW_BIAS - 2.0 * beyond);
    v_normal_openness = vec4(n.xyz, openness);
    v_uv_masks = vec4(uv, masks);
    v_colour = colour;
}
