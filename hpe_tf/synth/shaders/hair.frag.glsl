// masks: opacity, and a coordinate across the hairs, along which streaks vary.
in SURFACE;
out vec4 pixel;

void main() {
    vec4 texel = texture(image, v_uv_masks.xy);
    float alpha = smoothstep(0.05, 0.8, texel.a * clamp(v_uv_masks.z, 0.0, 1.0));
    vec3 streaks = texture(noise, vec2(0.2 * v_uv_masks.w, 0.02 * v_uv_masks.y) + noise_offset).rgb;
    float lit = texture(shadow_map, v_shadow);
    if (alpha < INVISIBLE) discard;

    vec3 albedo = v_colour * texel.r * texel.r * (1.0 + mottling * (streaks.g + 0.4 * streaks.b - 0.7));
    albedo *= mix(vec3(1.0), hair_colour, smoothstep(0.45, 0.7, streaks.r));
    vec3 normal = normalize(v_normal_openness.xyz);
    float diffuse = max(0.85 * dot(normal, key_direction) + 0.15, 0.0) * (0.15 + 0.85 * lit);
    diffuse *= 0.45 + 0.55 * v_normal_openness.w;
    vec3 gloss = 4.0 * streaks.b * texel.r * sheen(normal, lit, v_ambient);
    pixel = develop(albedo * (v_ambient + key_colour * diffuse) + gloss, alpha);
}
