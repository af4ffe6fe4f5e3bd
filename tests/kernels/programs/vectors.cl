// Vectors of every length and element size, with swizzles, comparisons and reinterpretation.
#include "program.h"

typedef struct { float3 position; uchar4 color; short2 cell; } Vertex;

Vertex moved(Vertex v) { v.position = v.position.zxy * 2 + (float3)(1, 2, 3); v.color.wx += (uchar2)(200, 1); return v; }
Vertex dimmed(Vertex v) { v.color >>= (uchar4)(1, 2, 3, 4); v.cell = -v.cell.yx; return v; }

KERNEL void run(global uint *words) {
    global uint *v = MINE(words);
    uint16 all = *(global uint16 *)v;
    int8 signs = as_int8(all.even) < as_int8(all.odd);
    uint8 larger = signs ? all.odd : all.even;
    uchar16 bytes = as_uchar16(larger.lo) + as_uchar16(larger.hi).sfedcba9876543210;
    ulong2 longs = as_ulong2(bytes) * (ulong2)(3, 0x100000001);
    Vertex vertex = { { bytes.s0, bytes.s5, bytes.sa }, bytes.s3210, as_short2(all.s7) };
    vertex = (all.s1 & 1 ? moved : dimmed)(vertex);
    larger[all.s2 & 7] = vertex.position[all.s3 % 3];
    *(global uint16 *)v = (uint16)(larger, as_uint4(longs), as_uint(vertex.color), as_uint(vertex.cell), as_uint2(vertex.position.xz));
}
