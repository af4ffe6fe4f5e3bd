// Bit fields, packed structs at odd addresses, and unions that reinterpret.
#include "program.h"

typedef struct __attribute__((packed)) { uchar kind; uint length; short delta; ulong stamp; float level; } Packet;
typedef union { float real; uint bits; uchar bytes[4]; ushort halves[2]; } Word;
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
typedef struct { uint low : 3; int middle : 12; uint high : 17; } Fields;

KERNEL void run(global uint *words) {
    global uint *v = MINE(words);
    global Packet *packets = (global Packet *)((global uchar *)v + (v[15] & 3));
    Packet local_copy[2] = { packets[0], packets[1] }, *chosen = &local_copy[v[14] & 1];
    chosen->stamp += chosen->length * (long)chosen->delta;
    chosen->level = chosen->kind;
    packets[1] = *chosen;
    packets[0].length ^= packets[1].stamp >> 20;

    Word word = { .real = (v[13] & 1023) * 0.5f };
    word.bytes[v[13] >> 30] ^= 0x15;
    word.halves[0] += word.bytes[3];
    Fields fields = { v[12], v[12] >> 3, word.bits };
    fields.middle -= 1000;
    v[12] = fields.middle * fields.low + fields.high;
    v[13] = word.bits;
}
