// The twin of formula.cl.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const uint NUMBER = 0u, VARIABLE = 1u, SCRAMBLE = 2u, PLUS = 3u, TIMES = 4u, LEAST = 5u, IF_ODD = 6u;
const uint SECOND = 0x80000000u;

// An entry is a node that waits for a child, and the value of its first child once SECOND is set.
uint evaluate(uint at, uint x) {
    uvec2 stack[7];
    uint top = 0u;
    for (;;) {
        uvec4 node = data[at];
        if (node.x > VARIABLE) {
            stack[top++].x = at;
            at = node.y;
            continue;
        }
        uint value = node.x == NUMBER ? node.y : x;
        for (;;) {
            if (top == 0u) return value;
            uvec2 waiting = stack[--top];
            node = data[waiting.x & ~SECOND];
            if (node.x == SCRAMBLE) {
                value = hash(value);
            } else if (waiting.x >= SECOND) {
                value = node.x == PLUS ? waiting.y + value : node.x == TIMES ? waiting.y * (value | 1u) : min(waiting.y, value);
            } else {
                if (node.x != IF_ODD) stack[top++] = uvec2(waiting.x | SECOND, value);
                at = node.x == IF_ODD && (value & 1u) == 0u ? node.w : node.z;
                break;
            }
        }
    }
}

uint compute(uint id) {
    uint sum = 0u;
    for (uint n = 0u; n < size; n++) {
        uint seed = hash(n + (spread != 0u ? id : id / 64u) * 64u);
        sum = sum * 31u + evaluate(seed % 16u, seed);
    }
    return sum;
}
