// Shrink the supersampled atlas, and undo the premultiplication by alpha.
uniform sampler2D scene_colour;
in vec2 v_place;
out vec4 pixel;

void main() {
    vec4 mean = texture(scene_colour, v_place);
    pixel = vec4(mean.rgb / max(mean.a, 1.0 / 255.0), mean.a);
}
