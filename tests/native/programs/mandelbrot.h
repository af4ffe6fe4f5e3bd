// A divergent loop of float arithmetic. The points lie well inside the set or leave it quickly, so rounding cannot matter.
uint run(uint id) {
    float cx = toFloat(id % 16u) * 0.125f - 1.0f, cy = toFloat(id / 16u) * 0.25f, x = 0.0f, y = 0.0f;
    uint steps = 0u;
    for (; steps < 24u + data[0] % 2u && x * x + y * y < 4.5f; steps++) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
    }
    return steps;
}
