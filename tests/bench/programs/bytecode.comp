// An interpreter for a register machine with 24 instructions, each a function in a table.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// An instruction is (opcode, operand, -, -). There are 16 programs of 64 instructions, which wrap round.
struct Machine { uint a, b, c, pc; };

#define INSTRUCTIONS(X) \
    X(0, load, m.a = k) X(1, add, m.a += m.b) X(2, add_constant, m.a += k) X(3, subtract, m.a -= m.c) \
    X(4, multiply, m.a *= m.b | 1u) X(5, scale, m.a *= k | 1u) X(6, flip, m.a ^= m.c) X(7, mask, m.c &= k | m.a) \
    X(8, shift_left, m.b ^= m.a << (k & 31u)) X(9, shift_right, m.b += m.a >> (k & 31u)) \
    X(10, rotate, m.a = m.a << 7 | m.a >> 25) X(11, smaller, m.c = min(m.a, m.b)) X(12, larger, m.c = max(m.a, m.c)) \
    X(13, swap, uint t = m.a; m.a = m.b; m.b = t) X(14, roll, uint t = m.a; m.a = m.b; m.b = m.c; m.c = t) \
    X(15, count_bits, m.c += uint(bitCount(m.a))) X(16, remainder, m.c ^= m.a % (k | 1u)) \
    X(17, scramble, m.a = hash(m.a)) \
    X(18, peek, m.b += data[m.a & 1023u].y) X(19, root, m.c += uint(sqrt(float(m.a >> 12)))) \
    X(20, choose, m.a = (m.c & 1u) == 0u ? m.a : m.b) X(21, jump, m.pc += k & 3u) \
    X(22, jump_if_odd, m.pc += m.a & 1u) X(23, jump_if_less, if (m.a < m.b) m.pc += k & 7u)

#ifndef HAND
FN_TYPE(Handler, void, (Handler handler, inout Machine m, uint k));
Machine any_machine;
#define DEFINE(opcode, name, body) FN(void, name, (inout Machine m, uint k), (any_machine, 0u)) { body; }
INSTRUCTIONS(DEFINE)
#endif

uint compute(uint id) {
#ifndef HAND
#define ENTRY(opcode, name, body) FN_ADDRESS(Handler, name),
    Handler handlers[] = { INSTRUCTIONS(ENTRY) };
#endif
    uint seed = hash(id / 64u + (id & spread)), start = 64u * (seed & 15u);
    Machine m = Machine(seed, 1u, 2u, 0u);
    for (uint n = 0u; n < size; n++) {
        uvec4 instruction = data[start + (m.pc++ & 63u)];
        uint k = instruction.y;
#ifdef HAND
#define CASE(opcode, name, body) case opcode: { body; } break;
        switch (int(instruction.x)) { INSTRUCTIONS(CASE) }
#else
        call(handlers[instruction.x], m, k);
#endif
    }
    return m.a ^ m.b ^ m.c;
}
