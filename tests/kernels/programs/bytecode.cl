// A stack machine whose opcodes index a table of handlers.
#include "program.h"

typedef struct { int stack[8]; uint top, pc; bool halted; } Machine;
typedef void (*Handler)(Machine *, char operand);

static void push(Machine *m, char operand) { m->stack[m->top++] = operand; }
static void add(Machine *m, char operand) { m->top--; m->stack[m->top - 1] += m->stack[m->top]; }
static void scale(Machine *m, char operand) { m->stack[m->top - 1] = m->stack[m->top - 1] * operand % 1009; }
static void copy(Machine *m, char operand) { m->stack[m->top] = m->stack[m->top - 1 - operand]; m->top++; }
static void exchange(Machine *m, char operand) {
    int *top = &m->stack[m->top - 1], old = *top;
    *top = top[-1];
    top[-1] = old;
}
static void branch(Machine *m, char operand) { if (m->stack[--m->top] > 0) m->pc += operand; }
static void halt(Machine *m, char operand) { m->halted = true; }

enum { PUSH, ADD, SCALE, COPY, EXCHANGE, BRANCH, HALT };
constant Handler handlers[] = { push, add, scale, copy, exchange, branch, halt };
constant struct { uchar op; char operand; } code[] = {
    { EXCHANGE }, { SCALE, -7 }, { COPY, 1 }, { ADD }, { EXCHANGE }, { PUSH, -1 }, { ADD }, { COPY, 0 }, { BRANCH, -9 }, { HALT },
};

KERNEL void run(global uint *words) {
    global uint *v = MINE(words);
    Machine m = { { v[0] % 1000, v[1] % 9 }, 2 };
    while (!m.halted) {
        uint at = m.pc++;
        handlers[code[at].op](&m, code[at].operand);
    }
    v[0] = m.stack[0];
    v[1] = m.top;
}
