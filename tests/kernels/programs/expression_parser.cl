// A recursive-descent calculator over constant strings.
#include "program.h"

typedef struct { constant char *at; int x; } Parser;
int sum(Parser *p);

int atom(Parser *p) {
    char c = *p->at++;
    if (c == 'x') return p->x;
    if (c == '-') return -atom(p);
    if (c == '(') {
        int inner = sum(p);
        p->at++;
        return inner;
    }
    int number = c - '0';
    while (*p->at >= '0' && *p->at <= '9') number = number * 10 + *p->at++ - '0';
    return number;
}

int product(Parser *p) {
    int left = atom(p);
    for (;;) {
        switch (*p->at) {
        case '*': p->at++; left *= atom(p); break;
        case '/': p->at++; left /= atom(p); break;
        case '%': p->at++; left %= atom(p); break;
        default: return left;
        }
    }
}

int sum(Parser *p) {
    int left = product(p);
    while (*p->at == '+' || *p->at == '-') left += *p->at++ == '+' ? product(p) : -product(p);
    return left;
}

constant char *constant sources[] = { "1+2*x", "(x-300)*(x+4)/7", "-(x%17)*-(3-(x/-5))", "((x))", "-x%13-1024" };

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(14);
    global uint *v = MINE(words);
    Parser p = { sources[v[0] % 5], v[1] % 600 };
    v[2] = sum(&p);
    v[3] = p.at - sources[v[0] % 5];
}
