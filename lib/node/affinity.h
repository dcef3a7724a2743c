/* Threads' CPU masks. `tid` 0 is the calling thread. Both return 0, or -1 with errno. */
#ifndef NIMC_NODE_AFFINITY_H
#define NIMC_NODE_AFFINITY_H

#include <sys/types.h>

#include "facts/cpus.h"

int nimc_affinity_get(pid_t tid, hwloc_bitmap_t cpus);

/* The kernel silently drops the CPUs that the thread's cpuset lacks, and refuses only if none is left. */
int nimc_affinity_set(pid_t tid, hwloc_const_bitmap_t cpus);

#endif
