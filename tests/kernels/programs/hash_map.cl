// An open-addressed table with its hash and equality as members.
#include "program.h"

typedef struct {
    uint (*hash)(uint);
    bool (*equal)(uint, uint);
    struct { uint key; ushort count; bool used; } slots[16];
} Map;

uint low_bits(uint key) { return key & 7; }
uint mixed(uint key) { return (key & 15) * 2654435761u >> 28; }
bool same_low(uint a, uint b) { return (a & 7) == (b & 7); }
bool same_nibble(uint a, uint b) { return (a & 15) == (b & 15); }

ushort *entry(Map *map, uint key) {
    uint at = map->hash(key);
    while (map->slots[at].used && !map->equal(map->slots[at].key, key)) at = (at + 1) % 16;
    map->slots[at].key = key;
    map->slots[at].used = true;
    return &map->slots[at].count;
}

KERNEL void run(global uint *words) {
    global uint *v = MINE(words);
    Map map = { v[0] & 256 ? low_bits : mixed, v[0] & 256 ? same_low : same_nibble };
    for (int i = 0; i < 14; i++) ++*entry(&map, v[i]);
    for (int i = 0; i < 16; i++) v[i] = map.slots[i].count << 16 | (map.slots[i].key & 0xffff);
}
