// One point a landmark, drawn to a pixel of its own: white if nothing in the scene is in front of it.
uniform sampler2D scene_depth;
in vec3 landmark;
in vec2 pixel;
out float v_seen;

void main() {
    v_seen = step(landmark.z, textureLod(scene_depth, landmark.xy, 0.0).r);
    gl_Position = vec4(pixel, 0.0, 1.0);
}
