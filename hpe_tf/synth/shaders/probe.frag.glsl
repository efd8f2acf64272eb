in float v_seen;
out vec4 answer;

void main() {
    answer = vec4(v_seen);
}
