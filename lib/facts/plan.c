#include "facts/plan.h"

#include <math.h>

int nimc_plan_init(struct nimc_plan *plan, const struct nimc_step *step, struct nimc_error *err)
{
    *plan = (struct nimc_plan){
        .predicted = NAN,
        .reserved_cpus = hwloc_bitmap_alloc(),
        .task_cpus = nimc_cpus_alloc_array(step->task_count),
    };
    if (!plan->reserved_cpus || !plan->task_cpus) {
        nimc_plan_clear(plan);
        return nimc_fail_memory(err);
    }
    nimc_plan_cancel(plan, step, NIMC_REASON_OFF);
    return 0;
}

void nimc_plan_cancel(struct nimc_plan *plan, const struct nimc_step *step, enum nimc_reason reason)
{
    *plan = (struct nimc_plan){
        .reason = reason,
        .predicted = plan->predicted,
        .predicted_after = plan->predicted,
        .core_price = plan->core_price,
        .placement = plan->placement,
        .reserved_cpus = plan->reserved_cpus,
        .task_cpus = plan->task_cpus,
        .shrunk_task = -1,
    };
    hwloc_bitmap_zero(plan->reserved_cpus);
    for (int i = 0; i < step->task_count; i++)
        hwloc_bitmap_copy(plan->task_cpus[i], step->task_cpus[i]);
}

void nimc_plan_clear(struct nimc_plan *plan)
{
    hwloc_bitmap_free(plan->reserved_cpus);
    nimc_cpus_free_array(plan->task_cpus);
    *plan = (struct nimc_plan){0};
}
