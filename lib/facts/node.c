#include "facts/node.h"

#include <stdlib.h>

void nimc_node_clear(struct nimc_node *node)
{
    for (int i = 0; i < node->core_count; i++)
        hwloc_bitmap_free(node->cores[i].cpus);
    free(node->cores);
    hwloc_bitmap_free(node->cpus);
    *node = (struct nimc_node){0};
}

int nimc_node_core_of(const struct nimc_node *node, int cpu)
{
    for (int i = 0; cpu >= 0 && i < node->core_count; i++)
        if (hwloc_bitmap_isset(node->cores[i].cpus, (unsigned)cpu))
            return i;
    return -1;
}

int nimc_node_count_cores(const struct nimc_node *node, hwloc_const_bitmap_t cpus)
{
    int count = 0;

    for (int i = 0; i < node->core_count; i++)
        count += hwloc_bitmap_intersects(node->cores[i].cpus, cpus);
    return count;
}

void nimc_node_widen_to_cores(const struct nimc_node *node, hwloc_bitmap_t cpus)
{
    for (int i = 0; i < node->core_count; i++)
        if (hwloc_bitmap_intersects(node->cores[i].cpus, cpus))
            hwloc_bitmap_or(cpus, cpus, node->cores[i].cpus);
}
