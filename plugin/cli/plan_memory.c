#include "cli/plan_memory.h"

static json_t *numa_to_json(uint64_t set)
{
    json_t *list = json_array();

    for (int numa = 0; numa < NIMC_NUMA_LIMIT; numa++)
        if (set >> numa & 1)
            json_array_append_new(list, json_integer(numa));
    return list;
}

static json_t *outlook_to_json(struct nimc_memory_outlook outlook)
{
    return json_pack("{so so}", "slowdown", nimc_json_number(outlook.slowdown), "network_bytes_per_s",
                     nimc_json_number(outlook.network_bytes_per_s));
}

json_t *nimc_cli_placement_to_json(const struct nimc_placement *placement)
{
    if (!placement->is_estimated)
        return json_null();
    return json_pack("{so so so so so}", "saturated_numa", numa_to_json(placement->saturated), "best_numa",
                     numa_to_json(placement->best), "buffer_numa", numa_to_json(placement->buffers), "before",
                     outlook_to_json(placement->before), "at_best", outlook_to_json(placement->at_best));
}
