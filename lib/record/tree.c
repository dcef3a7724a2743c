#include "record/tree.h"

static uint32_t child_size(uint32_t descendants, unsigned fan_out)
{
    return (descendants + fan_out - 1) / fan_out;
}

struct nimc_branch nimc_tree_locate(uint32_t place, uint32_t node_count, unsigned fan_out)
{
    struct nimc_branch branch = {.last = node_count - 1};

    while (branch.place != place) {
        uint32_t size = child_size(branch.last - branch.place, fan_out);

        branch.parent = branch.place;
        branch.rank = (place - branch.parent - 1) / size;
        branch.place = branch.parent + 1 + branch.rank * size;
        if (branch.place + size - 1 < branch.last)
            branch.last = branch.place + size - 1;
        branch.depth++;
    }
    for (uint32_t below = branch.last - place; below > 0; below = child_size(below, fan_out) - 1)
        branch.height++;
    return branch;
}
