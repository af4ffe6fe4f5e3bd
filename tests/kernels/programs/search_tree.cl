// A binary search tree in a private pool, built through pointers to pointers and walked with a callback.
#include "program.h"

typedef struct Node { struct Node *child[2]; ushort key; } Node;

void insert(Node **link, Node *node) {
    while (*link) link = &(*link)->child[node->key > (*link)->key];
    *link = node;
}

void walk(const Node *node, void (*visit)(ushort, void *), void *context) {
    if (!node) return;
    walk(node->child[0], visit, context);
    visit(node->key, context);
    walk(node->child[1], visit, context);
}

void append(ushort key, void *context) { *(*(global uint **)context)++ = key; }
void hash(ushort key, void *context) { *(uint *)context = *(uint *)context * 31 + key; }

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(11);
    global uint *v = MINE(words), *out = v;
    Node pool[10], *root = NULL;
    for (int i = 0; i < 10; i++) {
        pool[i] = (Node){ { NULL, NULL }, v[i] };
        insert(&root, pool + i);
    }
    uint digest = 0;
    walk(root, append, &out);
    walk(root, hash, &digest);
    *out = digest;
}
