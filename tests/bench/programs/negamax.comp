// Looks five moves ahead in a game of four in a line on a board of 4 by 4, by negamax with alpha-beta cuts.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

const uint PLIES = 5u, BOARD = 0xFFFFu;
const int WON = 100;

// How many lines a player's squares fill.
int lines(uint s) {
    uint rows = s & s >> 1 & s >> 2 & s >> 3 & 0x1111u, columns = s & s >> 4 & s >> 8 & s >> 12;
    return bitCount(rows) + bitCount(columns) + int((s & 0x8421u) == 0x8421u) + int((s & 0x1248u) == 0x1248u);
}

// Squares count where they could still be part of a line.
int promise(uint mine, uint theirs) { return 4 * lines(BOARD & ~theirs) + bitCount(mine & 0x0660u); }

// The worth of a position to the player who moves next, if the search ends there.
bool ends(uint mine, uint theirs, uint ply, out int worth) {
    bool lost = lines(theirs) != 0;
    worth = lost ? int(ply) - WON : promise(mine, theirs) - promise(theirs, mine);
    return lost || ply == PLIES || (mine | theirs) == BOARD;
}

#ifdef HAND
// The board is undone from the move, so an entry holds only the moves left and the window.
int search(uint mine, uint theirs, uint ply, int alpha, int beta) {
    uint lefts[PLIES];
    ivec2 windows[PLIES];
    int worth;
    if (ends(mine, theirs, 0u, worth)) return worth;
    uint moves = BOARD & ~(mine | theirs);
    for (;;) {
        uint move = moves & -moves;
        if (moves == 0u || alpha >= beta) {
            if (ply == 0u) return alpha;
            worth = alpha;
            moves = lefts[--ply];
            alpha = windows[ply].x;
            beta = windows[ply].y;
            uint other = mine;
            mine = theirs ^ (moves & -moves);
            theirs = other;
        } else if (!ends(theirs, mine | move, ply + 1u, worth)) {
            lefts[ply] = moves;
            windows[ply++] = ivec2(alpha, beta);
            uint other = theirs;
            theirs = mine | move;
            mine = other;
            int lowest = -beta;
            beta = -alpha;
            alpha = lowest;
            moves = BOARD & ~(mine | theirs);
            continue;
        }
        alpha = max(alpha, -worth);
        moves &= moves - 1u;
    }
}
#else
FN_MAX_DEPTH(PLIES);
FN(int, search, (uint mine, uint theirs, uint ply, int alpha, int beta), (0u, 0u, 0u, 0, 0)) {
    int worth;
    if (ends(mine, theirs, ply, worth)) return worth;
    for (uint moves = BOARD & ~(mine | theirs); moves != 0u && alpha < beta; moves &= moves - 1u) {
        alpha = max(alpha, -search(theirs, mine | (moves & -moves), ply + 1u, -beta, -alpha));
    }
    return alpha;
}
#endif

uint compute(uint id) {
    uint sum = 0u;
    for (uint n = 0u; n < size; n++) {
        uint seed = hash(n + (spread == 0u ? id / 64u : id) * 16u), taken = seed & seed >> 16 & BOARD | 0x0240u;
        sum = sum * 256u + uint(WON + search(taken & hash(seed), taken & ~hash(seed), 0u, -WON, WON));
    }
    return sum;
}
