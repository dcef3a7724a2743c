/* Memory's part in the output of nimc plan. */
#ifndef NIMC_CLI_PLAN_MEMORY_H
#define NIMC_CLI_PLAN_MEMORY_H

#include "base/json.h"
#include "facts/placement.h"

/* Null where there is no estimate. */
json_t *nimc_cli_placement_to_json(const struct nimc_placement *placement);

#endif
