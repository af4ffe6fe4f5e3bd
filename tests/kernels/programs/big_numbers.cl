// Factorials in 16-bit digits, passed and returned by value.
#include "program.h"

typedef struct { ushort digit[10]; } Number;

Number times(Number n, uint factor) {
    uint carry = 0;
    for (int i = 0; i < 10; i++) {
        carry += n.digit[i] * factor;
        n.digit[i] = carry;
        carry >>= 16;
    }
    return n;
}

Number factorial(uint n) { return n < 2 ? (Number){ { 1 } } : times(factorial(n - 1), n); }

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(24);
    global uint *v = MINE(words);
    *(global Number *)(v + 1) = factorial(v[0] % 25);
}
