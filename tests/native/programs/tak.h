// Takeuchi's function: three arguments, three calls whose results are kept, and a tail call.
#ifndef BY_HAND
FN(uint, tak, (uint x, uint y, uint z), (0u, 0u, 0u)) {
    if (y >= x) return z;
    return tak(tak(x - 1u, y, z), tak(y - 1u, z, x), tak(z - 1u, x, y));
}
#else
// The stack is over 256 bytes, so that ACO keeps it in scratch. In registers it takes two to three times the instructions.
uint tak(uint x, uint y, uint z) {
    uvec4 arguments[32];
    uvec2 kept[40];
    uint top = 0u;
    for (;;) {
        for (; y < x; x--) arguments[top++] = uvec4(x, y, z, 0u);
        if (top == 0u) return z;
        uvec4 frame = arguments[top - 1u];
        if (frame.w == 2u) {
            top--;
            x = kept[top].x; y = kept[top].y;
            continue;
        }
        arguments[top - 1u].w++;
        if (frame.w == 0u) {
            kept[top - 1u].x = z;
            x = frame.y - 1u; y = frame.z; z = frame.x;
        } else {
            kept[top - 1u].y = z;
            x = frame.z - 1u; y = frame.x; z = frame.y;
        }
    }
}
#endif

uint run(uint id) { return tak(11u + data[id] % 2u, 7u, 3u + data[id + 128u] % 2u); }
