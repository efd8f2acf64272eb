// Everything but skin and hair.
in SURFACE;
out vec4 pixel;

void main() {
    vec4 texel = texture(image, v_uv_masks.xy);
    float alpha = min(texel.a * opacity, 1.0);
    float lit = texture(shadow_map, v_shadow);
    if (alpha < INVISIBLE) discard;

    vec3 albedo = v_colour * mix(texel.rgb * texel.rgb, vec3(0.3 + 0.49 * (texel.r + texel.g + texel.b)), greyness);
    vec3 normal = normalize(v_normal_openness.xyz + vec3(0.0, 0.0, 1e-4));
    if (normal.z < -0.2) normal = -normal;  // the inside of a brim or a collar
    float diffuse = max(dot(normal, key_direction), 0.0) * lit * (0.45 + 0.55 * v_normal_openness.w);
    pixel = develop(albedo * (v_ambient + key_colour * diffuse) + sheen(normal, lit, v_ambient), alpha);
}
