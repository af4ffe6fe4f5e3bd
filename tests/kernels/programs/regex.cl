// A backtracking matcher for patterns with dots, stars and anchors.
#include "program.h"

bool here(constant char *pattern, const char *text);

bool star(char c, constant char *pattern, const char *text) {
    do if (here(pattern, text)) return true;
    while (*text && (*text++ == c || c == '.'));
    return false;
}

bool here(constant char *pattern, const char *text) {
    if (!pattern[0]) return true;
    if (pattern[1] == '*') return star(pattern[0], pattern + 2, text);
    if (pattern[0] == '$') return !*text;
    return *text && (pattern[0] == '.' || pattern[0] == *text) && here(pattern + 1, text + 1);
}

constant char patterns[4][8] = { "a*b.*a$", ".*ab*c", "b*a*c", ".*cc.*$" };

KERNEL void run(global uint *words) {
    VKFP_MAX_DEPTH(12);
    global uint *v = MINE(words);
    char text[9] = "";
    for (int i = 0; i < 8; i++) text[i] = 'a' + v[i] % 3;
    for (int i = 0; i < 4; i++) v[i] = here(patterns[i], text);
}
