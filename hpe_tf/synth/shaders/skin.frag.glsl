// masks: the beard's density, and the height above the hairline.
in SURFACE;
out vec4 pixel;

const vec2 NOISE_REPEATS = vec2(2.6);
const vec3 SCATTER = vec3(0.25, 0.1, 0.07);  // how far each colour bleeds past the edge of the light

void main() {
    vec2 uv = v_uv_masks.xy;
    float openness = v_normal_openness.w;
    vec4 grain = texture(noise, uv * NOISE_REPEATS + noise_offset);
    vec3 varied = grain.rgb - 0.5;
    vec4 texel = texture(image, uv);

    vec3 detail = max(1.0 + contrast * (texel.rgb / SKIN_MEAN - 1.0), 0.05);
    vec3 albedo = v_colour * detail * detail * mix(vec3(1.0), lip_tint, texel.a);
    albedo *= 1.0 + mottling * (varied.r * vec3(0.25, 0.45, 0.45) + varied.g * 0.3);
    float crease = dot(texture(wrinkle_map, uv + 0.005 * varied.rg) - 0.5, wrinkles) * (0.6 + grain.r);
    albedo *= max(1.0 + (crease - freckles * grain.a) * vec3(0.85, 1.05, 1.1), 0.2);

    float beard = v_uv_masks.z * (0.9 + 0.5 * grain.b + 0.4 * varied.g);
    float hair = clamp(max(beard, scalp * smoothstep(-0.04, 0.12, v_uv_masks.w + 0.15 * varied.g)), 0.0, 1.0);
    albedo = mix(albedo, hair_colour * (0.4 + 1.2 * grain.b), hair);

    vec3 normal = normalize(v_normal_openness.xyz + (0.06 + 0.2 * mottling) * varied * vec3(1.0, 1.0, 0.3));
    float lit = sunlit(v_shadow, vec2(0.6, 0.3) + varied.bg);
    vec3 diffuse = max((dot(normal, key_direction) + SCATTER) / (1.0 + SCATTER), 0.0);
    diffuse *= vec3(lit * (1.3 - 0.3 * lit), lit, lit) * (0.35 + 0.65 * openness);
    vec3 ambient = v_ambient * (1.0 + (1.0 - openness) * vec3(0.25, -0.15, -0.25));  // bounced light is redder
    float oily = (1.0 - hair) * (0.3 + 1.4 * grain.g) * openness;
    pixel = develop(albedo * (ambient + key_colour * diffuse) + oily * sheen(normal, lit, v_ambient), 1.0);
}
