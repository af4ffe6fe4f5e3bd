// Nearly all of the time goes to calls. The argument differs between lanes.
#ifndef BY_HAND
FN(uint, fib, (uint n), (0u)) { return n < 2u ? n : fib(n - 1u) + fib(n - 2u); }
#else
// The stack is over 256 bytes, so that ACO keeps it in scratch. In registers it takes two to three times the instructions.
uint fib(uint n) {
    uint stack[80], top = 0u, sum = 0u;
    for (;;) {
        for (; n >= 2u; n--) stack[top++] = n - 2u;
        sum += n;
        if (top == 0u) return sum;
        n = stack[--top];
    }
}
#endif

uint run(uint id) { return fib(12u + data[id] % 4u); }
