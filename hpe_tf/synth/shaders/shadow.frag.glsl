// Only depth is written. Hair casts a shadow where it is mostly opaque.
in vec3 v_uv_opacity;

void main() {
    if (texture(image, v_uv_opacity.xy).a * v_uv_opacity.z < 0.5) discard;
}
