// A linked list whose nodes and pointers lie in the buffer, reversed by recursion.
#include "program.h"

typedef struct Cell { global struct Cell *next; uint value, unused; } Cell;

global Cell *reverse(global Cell *list) {
    if (!list || !list->next) return list;
    global Cell *head = reverse(list->next);
    list->next->next = list;
    list->next = NULL;
    return head;
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(4);
    global Cell *cells = (global Cell *)MINE(words), *list = NULL;
    for (int i = 0; i < 4; i++) {
        if (cells[i].value & 3) { cells[i].next = list; list = &cells[i]; }
    }
    uint digest = 0;
    for (global Cell *cell = reverse(list); cell; cell = cell->next) digest = digest * 33 + cell->value;
    for (int i = 0; i < 4; i++) cells[i].next = NULL;
    cells[0].value = digest;
}
