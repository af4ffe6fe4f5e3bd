/* One workgroup of 64 invocations runs each program on 1,024 random words, of which each invocation owns 16. */
#include "vkfp_cl.h"

#define LANES 64
#define KERNEL kernel __attribute__((reqd_work_group_size(LANES, 1, 1)))
#define MINE(words) ((words) + 16 * get_global_id(0))
