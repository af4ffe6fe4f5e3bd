// A tokenizer whose states are functions that return the next state.
#include "program.h"

typedef struct State { struct State (*step)(uchar, uint *); } State;
State in_word(uchar c, uint *counts), in_number(uchar c, uint *counts);

State between(uchar c, uint *counts) { return (State){ c < 80 ? between : c < 170 ? in_word : in_number }; }
State in_word(uchar c, uint *counts) { counts[0]++; return (State){ c < 60 ? between : c > 250 ? NULL : in_word }; }
State in_number(uchar c, uint *counts) { counts[1] += c; return (State){ c & 1 ? in_number : between }; }

KERNEL void run(global uint *words) {
    global uint *v = MINE(words);
    global const uchar *input = (global const uchar *)v;
    uint counts[2] = { 0, 0 }, at = 0;
    State state = { between };
    while (at < 64 && state.step) state = state.step(input[at++], counts);
    v[0] = counts[0];
    v[1] = counts[1];
    v[2] = at * 2 + (state.step == in_word);
}
