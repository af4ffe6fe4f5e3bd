// An evaluator over tagged unions, in which one slot holds a number, a pair or a function.
#include "program.h"

typedef struct Value Value;
struct Value {
    enum { NUMBER, REAL, PRIMITIVE, PAIR } tag;
    union { long number; float real; long (*primitive)(long, long); struct { const Value *head, *tail; }; };
};

long plus(long a, long b) { return a + b; }
long times(long a, long b) { return a * b; }
long over(long a, long b) { return b ? a / b : 0; }

long evaluate(const Value *value) {
    if (value->tag == NUMBER) return value->number;
    if (value->tag == REAL) return (long)value->real;
    return value->head->primitive(evaluate(value->tail->head), evaluate(value->tail->tail));
}

static const Value *pair(Value **heap, const Value *head, const Value *tail) {
    **heap = (Value){ PAIR, .head = head, .tail = tail };
    return (*heap)++;
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(4);
    global uint *v = MINE(words);
    Value cells[6], *heap = cells, number = { NUMBER, .number = (int)v[0] }, real = { REAL, .real = (int)v[1] / 4096.0f };
    Value operators[] = { { PRIMITIVE, .primitive = plus }, { PRIMITIVE, .primitive = times }, { PRIMITIVE, .primitive = over } };
    const Value *tree = &number;
    for (int i = 0; i < 3; i++) {
        const Value *operands = pair(&heap, tree, v[5 + i] & 1 ? &real : &number);
        tree = pair(&heap, &operators[i == 1 ? v[2] % 3 : 2 * (v[3 + i] & 1)], operands);
    }
    *(global long *)v = evaluate(tree);
}
