// Formats numbers by recursion, and moves overlapping text.
#include "program.h"

char *print(char *to, uint number, uint base) {
    if (number >= base) to = print(to, number / base, base);
    *to = "0123456789abcdef"[number % base];
    return to + 1;
}

static void reverse(char *first, char *last) {
    for (; first < --last; first++) { char c = *first; *first = *last; *last = c; }
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(11);
    global uint *v = MINE(words);
    char text[32];
    __builtin_memset(text, '.', sizeof text);
    char *middle = print(text, v[0], 8 + v[1] % 9), *end = print(middle + 1, v[2] & 0xffff, 10);
    reverse(middle, end);
    for (char *at = end; at >= text; at--) at[3] = at[0];
    __builtin_memcpy((global char *)v + 13, text, end - text);
}
