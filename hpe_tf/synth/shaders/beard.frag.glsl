// One layer of a beard. masks: its density, and the layer's height from 0 to 1.
in SURFACE;
out vec4 pixel;

void main() {
    vec4 grain = texture(noise, v_uv_masks.xy * 2.6 + noise_offset);
    float alpha = v_uv_masks.z * smoothstep(0.3, 0.6, grain.b - 0.15 * v_uv_masks.w);
    if (alpha < INVISIBLE) discard;
    float diffuse = max(dot(v_normal_openness.xyz, key_direction), 0.0) * texture(shadow_map, v_shadow);
    pixel = develop(hair_colour * (0.3 + 2.0 * grain.g) * (v_ambient + key_colour * diffuse), alpha);
}
