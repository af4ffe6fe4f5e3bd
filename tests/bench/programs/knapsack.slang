// The best load of 14 items, by branch and bound: take an item or leave it, unless the rest cannot win.
#include "common.slang"

// An item is (weight, worth, the worth of it and all later items, -).
static const uint ITEMS = 14;

#ifdef HAND
uint pack(uint item, uint room, uint worth, uint best) {
    uint3 waiting[ITEMS];
    uint top = 0;
    for (;;) {
        best = max(best, worth);
        uint4 next = data[item];
        if (item < ITEMS && worth + next.z > best) {
            item++;
            if (next.x <= room) {
                waiting[top++] = uint3(item, room, worth);
                room -= next.x;
                worth += next.y;
            }
            continue;
        }
        if (top == 0) return best;
        uint3 saved = waiting[--top];
        item = saved.x; room = saved.y; worth = saved.z;
    }
}
#else
import vkfp;
uint pack(uint item, uint room, uint worth, uint best) {
    best = max(best, worth);
    uint4 next = data[item];
    if (item == ITEMS || worth + next.z <= best) return best;
    if (next.x <= room) best = pack(item + 1, room - next.x, worth + next.y, best);
    return pack(item + 1, room, worth, best);
}
#endif

uint compute(uint id) {
#ifdef HAND
#define start pack
#else
    declareMaxDepth(ITEMS + 1);
    let start = addressOf(pack);
#endif
    uint sum = 0;
    for (uint n = 0; n < push.size; n++) sum += start(0, 200 + hash(n + (push.spread == 0 ? id / 64 : id) * 16) % 300, 0, 0);
    return sum;
}
