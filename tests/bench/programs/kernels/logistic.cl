// Iterates a map with a sine and a square root: nearly all arithmetic.
#include "common.h"

static uint compute(uint id, uint size, uint spread, global const uint4 *data) {
    float x = (hash(id) & 255) / 256.0f, rate = 0.3f + (hash(id & spread) & 15) / 64.0f;
    for (uint n = 0; n < size; n++) x = rate * x * (1.0f - x) + 0.1f * sin(x) + 0.1f * sqrt(x + 1.0f);
    return x * 1000.0f;
}
