// Sums the pull of many bodies, which all lanes read together.
#include "common.h"

static uint compute(uint id, uint size, uint spread, global const uint4 *data) {
    global const float4 *bodies = (global const float4 *)data;
    float3 own = bodies[(spread ? hash(id) : id) & 4095].xyz, pull = 0;
    for (uint n = 0; n < size; n++) {
        float4 body = bodies[n];
        float3 way = body.xyz - own;
        float inverse = rsqrt(dot(way, way) + 0.01f);
        pull += way * (body.w * inverse * inverse * inverse);
    }
    return length(pull);
}
