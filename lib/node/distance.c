#include "node/distance.h"

#include <numa.h>

void nimc_distance_measure(struct nimc_node *node, const struct nimc_nic *nic)
{
    if (nic->numa < 0 || numa_available() < 0 || nic->numa > numa_max_node())
        return;
    for (int i = 0; i < node->core_count; i++)
        if (node->cores[i].numa >= 0)
            node->cores[i].distance = numa_distance(node->cores[i].numa, nic->numa);
}
