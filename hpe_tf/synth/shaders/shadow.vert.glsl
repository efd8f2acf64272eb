// The scene as the key light sees it.
in vec3 position;
in vec2 uv;
in float follow;
in vec2 masks;
out vec3 v_uv_opacity;

void main() {
    gl_Position = to_light * vec4(posed(vec4(position, 1.0), follow), 1.0);
    v_uv_opacity = vec3(uv, masks.x);
}
