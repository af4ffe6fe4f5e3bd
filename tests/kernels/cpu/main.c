/* Runs one workgroup of a program on the CPU. The words come from standard input and go to standard output.
 * Each invocation is a coroutine, and a barrier hands over to the next. */
#include <stdio.h>
#include <ucontext.h>

enum { LANES = 64, WORDS = 1024, STACK = 1 << 16 };

void run(unsigned *words);

static _Alignas(128) unsigned words[WORDS];
static char stacks[LANES][STACK];
static ucontext_t scheduler, lanes[LANES];
static int lane, finished[LANES];

int cpu_lane(void) { return lane; }
void cpu_barrier(void) { swapcontext(&lanes[lane], &scheduler); }

static void invocation(void) {
    run(words);
    finished[lane] = 1;
}

int main(void) {
    if (fread(words, sizeof words, 1, stdin) != 1) return 1;
    for (lane = 0; lane < LANES; lane++) {
        getcontext(&lanes[lane]);
        lanes[lane].uc_stack = (stack_t){ .ss_sp = stacks[lane], .ss_size = STACK };
        lanes[lane].uc_link = &scheduler;
        makecontext(&lanes[lane], invocation, 0);
    }
    while (!finished[0]) {
        for (lane = 0; lane < LANES; lane++) swapcontext(&scheduler, &lanes[lane]);
    }
    return fwrite(words, sizeof words, 1, stdout) != 1;
}
