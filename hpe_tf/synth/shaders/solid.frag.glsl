// Only depth is written, and everywhere.
void main() {}
