// Recursive insertion into a balanced tree.
#include "program.h"

typedef struct Node { struct Node *side[2]; int key; char height; } Node;

static int height(const Node *n) { return n ? n->height : 0; }
static Node *measure(Node *n) { n->height = 1 + max(height(n->side[0]), height(n->side[1])); return n; }

static Node *lift(Node *n, int side) {
    Node *up = n->side[side];
    n->side[side] = up->side[!side];
    up->side[!side] = measure(n);
    return measure(up);
}

Node *insert(Node *n, Node *leaf) {
    if (!n) return leaf;
    int side = leaf->key > n->key;
    Node *child = n->side[side] = insert(n->side[side], leaf);
    if (height(child) - height(n->side[!side]) < 2) return measure(n);
    if (height(child->side[!side]) > height(child->side[side])) n->side[side] = lift(child, !side);
    return lift(n, side);
}

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(6);
    global uint *v = MINE(words);
    Node pool[12] = { 0 }, *root = NULL;
    for (int i = 0; i < 12; i++) {
        pool[i].key = v[i];
        root = insert(root, measure(&pool[i]));
    }
    for (int i = 0; i < 12; i++) v[i] = pool[i].height << 8 | (pool[i].side[1] ? pool[i].side[1] - pool : 255);
    v[12] = root->key;
}
