// Two recursive calls, a different depth in each lane, and no extension declared.
#version 460
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint v[]; };

uint rec_fib(uint n) { return 0u; }

uint fib(uint n) { return n < 2u ? n : rec_fib(n - 1u) + rec_fib(n - 2u); }
void main() {
    uint i = gl_LocalInvocationIndex;
    v[i] = fib(v[i] % 13u);
}
