// Walks initialised data that points to other data, to text and to functions.
#include "program.h"

typedef struct Room { constant struct Room *doors[2]; constant char *name; int (*effect)(int); } Room;

int heal(int health) { return health + 7; }
int harm(int health) { return health * 2 / 3; }

constant Room garden = { { NULL, NULL }, "garden", harm };
constant Room wings[2] = { { { &garden, NULL }, "cellar", harm }, { { NULL, &garden }, "attic", NULL } };
constant Room hall = { { &wings[0], &wings[1] }, &"the hall"[4], heal };
global int bonuses[5] = { 3, -1, 4, -1, 5 };

KERNEL void run(global uint *words) {
    global uint *v = MINE(words);
    constant Room *room = &hall;
    int health = 100;
    for (int step = 0; step < 12; step++) {
        room = room->doors[v[0] >> step & 1];
        if (!room) room = &hall;
        if (room->effect) health = room->effect(health);
        health += room->name[step & 3] % 5 + bonuses[v[step] % 5];
    }
    v[0] = health;
    v[1] = (room == &garden) + 2 * (room == wings + 1);
}
