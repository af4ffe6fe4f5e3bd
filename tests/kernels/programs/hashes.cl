// Hashes in 64-bit arithmetic and from a constant table.
#include "program.h"

constant uint crc_table[16] = {
    0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
    0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c, 0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c,
};

ulong crc(const uchar *bytes, size_t count) {
    uint sum = ~0u;
    while (count--) {
        sum ^= *bytes++;
        for (int nibble = 0; nibble < 2; nibble++) sum = sum >> 4 ^ crc_table[sum & 15];
    }
    return ~sum;
}

ulong fnv(const uchar *bytes, size_t count) {
    ulong sum = 0xcbf29ce484222325;
    for (size_t i = 0; i < count; i++) sum = (sum ^ bytes[i]) * 0x100000001b3;
    return sum;
}

ulong modular(const uchar *bytes, size_t count) {
    ulong sum = 1;
    for (size_t i = 0; i < count; i++) sum = (sum << (bytes[i] & 31) | sum >> (bytes[i] & 63)) % 0xfffffffffffc5ul + bytes[i];
    return sum;
}

KERNEL void run(global uint *words) {
    global uint *v = MINE(words);
    ulong (*const hashes[])(const uchar *, size_t) = { crc, fnv, modular };
    ulong first = hashes[v[0] % 3]((global uchar *)v + 1, v[1] % 20);
    ulong second = hashes[v[2] % 3]((uchar *)&first, sizeof first);
    ((global ulong *)v)[0] = first;
    ((global ulong *)v)[1] = second;
}
