// Each invocation calls the function that the host wrote into its slot.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "vkfp.glsl"

FN_TYPE(Unary, uint, (Unary f, uint x));

struct Slot { Unary function; uint value; };
layout(local_size_x = 3) in;
layout(binding = 0) buffer Table { Slot slots[]; };

// The host asks for these two by name.
FN(uint, square, (uint x), (0u)) { return x * x; }
FN(uint, fib, (uint n), (0u)) { return n < 2u ? n : fib(n - 1u) + fib(n - 2u); }
FN_EXPORT(square, "square");
FN_EXPORT(fib, "fib");

// The host knows this one's value.
FN(uint, twice, (uint x), (0u)) { return 2u * x; }
FN_VALUE(twice, 100);

void main() {
    uint i = gl_GlobalInvocationID.x;
    slots[i].value = call(slots[i].function, slots[i].value);
}
