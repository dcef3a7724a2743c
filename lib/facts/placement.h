/* Where a step's traffic is to have its buffers, and what the sharing model expects of its memory. */
#ifndef NIMC_FACTS_PLACEMENT_H
#define NIMC_FACTS_PLACEMENT_H

#include <stdint.h>

#include "facts/sharing.h"

/* Tells the tasks' library: NUMA nodes with commas between them. One is preferred, and several are interleaved. */
#define NIMC_PLACEMENT_VARIABLE "NIMC_BUFFER_NUMA"
#define NIMC_NUMA_TEXT_SIZE (3 * NIMC_NUMA_LIMIT)

/* With the tasks taking all the memory bandwidth that they can, and the traffic at full speed. */
struct nimc_memory_outlook {
    double slowdown; /* of the cores that lose most */
    double network_bytes_per_s;
};

/* Each set has a bit for each NUMA node, by the OS's number. A zeroed one says that there is no estimate. */
struct nimc_placement {
    bool is_estimated;
    uint64_t saturated; /* where the traffic would cost the cores more than the threshold */
    uint64_t best;      /* for the buffers; empty if they are best left where the tasks put them */
    uint64_t buffers;   /* what is done: `best`, or empty */
    struct nimc_memory_outlook before, at_best;
    bool explains_slowdown; /* the plan's prediction is the sharing model's */
};

/* A set as in NIMC_PLACEMENT_VARIABLE. Returns `out`. Both need only libc. */
const char *nimc_numa_format(uint64_t set, char out[NIMC_NUMA_TEXT_SIZE]);

/* Empty for NULL, and for anything but such a text. */
uint64_t nimc_numa_parse(const char *text);

static inline bool nimc_numa_has_several(uint64_t set)
{
    return (set & (set - 1)) != 0;
}

#endif
