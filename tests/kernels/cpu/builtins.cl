// The built-in functions that the programs call, for one workgroup on the CPU.
#define BUILTIN __attribute__((overloadable))

int cpu_lane(void);
void cpu_barrier(void);

BUILTIN size_t get_global_id(uint axis) { return axis ? 0 : cpu_lane(); }
BUILTIN size_t get_local_id(uint axis) { return get_global_id(axis); }
BUILTIN size_t get_local_size(uint axis) { return axis ? 1 : 64; }
BUILTIN void barrier(cl_mem_fence_flags flags) { cpu_barrier(); }
BUILTIN int max(int a, int b) { return a > b ? a : b; }

BUILTIN uint atomic_inc(volatile local uint *at) { return (*at)++; }
BUILTIN int atomic_min(volatile local int *at, int value) { int old = *at; *at = old < value ? old : value; return old; }
BUILTIN uint atomic_add(volatile global uint *at, uint value) { uint old = *at; *at += value; return old; }
BUILTIN uint atomic_max(volatile global uint *at, uint value) { uint old = *at; *at = old > value ? old : value; return old; }
BUILTIN uint atomic_cmpxchg(volatile global uint *at, uint expected, uint value) {
    uint old = *at;
    if (old == expected) *at = value;
    return old;
}
