// Adaptive quadrature of a function that is given by pointer.
#include "program.h"

typedef float (*Curve)(float);
float square(float x) { return x * x; }
float kink(float x) { return x < 3 ? 3 - x : 2 * (x - 3); }

// Every number here is exact in a float, so a CPU and a device agree in every bit.
float area(Curve f, float a, float b, float fa, float fb, int levels) {
    float middle = (a + b) * 0.5f, fm = f(middle), error = fm - (fa + fb) * 0.5f;
    if (levels == 0 || error * error < 0.0625f) return (b - a) * (fa + 2 * fm + fb) * 0.25f;
    return area(f, a, middle, fa, fm, levels - 1) + area(f, middle, b, fm, fb, levels - 1);
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(5);
    global uint *v = MINE(words);
    Curve f = v[0] & 1 ? square : kink;
    float a = v[1] % 4, b = a + 1 + v[2] % 8;
    v[0] = as_uint(area(f, a, b, f(a), f(b), 3));
}
