// Sorts a private array by insertion.
#include "common.h"

static uint compute(uint id, uint size, uint spread, global const uint4 *data) {
    uint keys[24], sum = 0;
    for (uint round = 0; round < size; round++) {
        for (int n = 0; n < 24; n++) {
            uint key = hash(round * 24 + n + (id & spread) * 4099);
            int at = n;
            for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
            keys[at] = key;
        }
        sum = sum * 31 + keys[round % 24];
    }
    return sum;
}
