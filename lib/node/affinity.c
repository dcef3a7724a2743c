#include "node/affinity.h"

#include <sched.h>

#define MASK_COUNT (NIMC_CPU_LIMIT / CPU_SETSIZE)

int nimc_affinity_get(pid_t tid, hwloc_bitmap_t cpus)
{
    cpu_set_t mask[MASK_COUNT];

    if (sched_getaffinity(tid, sizeof(mask), mask) < 0)
        return -1;
    hwloc_bitmap_zero(cpus);
    for (int cpu = 0, left = CPU_COUNT_S(sizeof(mask), mask); left > 0; cpu++) {
        if (CPU_ISSET_S(cpu, sizeof(mask), mask)) {
            hwloc_bitmap_set(cpus, (unsigned)cpu);
            left--;
        }
    }
    return 0;
}

int nimc_affinity_set(pid_t tid, hwloc_const_bitmap_t cpus)
{
    cpu_set_t mask[MASK_COUNT];

    CPU_ZERO_S(sizeof(mask), mask);
    NIMC_CPUS_FOREACH(cpu, cpus)
        CPU_SET_S(cpu, sizeof(mask), mask);
    return sched_setaffinity(tid, sizeof(mask), mask);
}
