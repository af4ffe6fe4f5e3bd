// A workgroup reduction and scan with the operator given by pointer.
#include "program.h"

typedef uint (*Operator)(uint, uint);
uint add(uint a, uint b) { return a + b; }
uint larger(uint a, uint b) { return a > b ? a : b; }

uint reduce(local uint *shared, uint count, Operator op) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (count == 1) return shared[0];
    uint lane = get_local_id(0), rest = count / 2;
    if (lane < rest) shared[lane] = op(shared[lane], shared[lane + rest]);
    return reduce(shared, rest, op);
}

uint scan(local uint *shared, Operator op) {
    uint lane = get_local_id(0);
    for (uint step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint sum = lane >= step ? op(shared[lane - step], shared[lane]) : shared[lane];
        barrier(CLK_LOCAL_MEM_FENCE);
        shared[lane] = sum;
    }
    return shared[lane];
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(7);
    local uint first[LANES], second[LANES];
    global uint *v = MINE(words);
    first[get_local_id(0)] = second[get_local_id(0)] = v[0];
    v[1] = reduce(first, LANES, words[15] & 1 ? add : larger);
    v[2] = scan(second, words[15] & 1 ? larger : add);
}
