/* What to do for one step on one node. */
#ifndef NIMC_FACTS_PLAN_H
#define NIMC_FACTS_PLAN_H

#include "facts/decision.h"
#include "facts/nic.h"
#include "facts/placement.h"
#include "facts/step.h"

struct nimc_plan {
    enum nimc_action action;
    enum nimc_reason reason;
    double predicted;       /* the step's slowdown if nothing is done; NaN if unknown */
    double predicted_after; /* with the action, its price included; NaN if unknown */
    double
        core_price; /* the slowdown from freeing a core: 1.0 for an idle one, infinite if none can be; 0 if not asked */

    hwloc_bitmap_t reserved_cpus;  /* empty for none */
    bool steers;                   /* the driver's work is to be moved there; otherwise it is there already */
    int nic_cores[NIMC_NIC_LIMIT]; /* if it steers, the index of the core for each NIC in the list */
    hwloc_bitmap_t *task_cpus;     /* every task's mask, changed or not, and a NULL after them */
    int shrunk_task;               /* the task that gives up a core, or -1 */
    int shrunk_cpus;               /* how many CPUs that task has left */
    int shrunk_threads;            /* and how many threads it may run: fewer, where each had a core to itself */
    double rate_bytes_per_s;       /* 0 for no throttle */

    struct nimc_placement placement; /* beside any action; cancelling cannot take it back */

    bool awaits_idle_core; /* decide again once the ranks have been seen */
    bool awaits_traffic;   /* decide again if traffic comes, and takes time from the tasks */
    bool awaits_sending;   /* decide again if the step sends faster than its declared rate */
};

/* A plan that does nothing to `step`. */
int nimc_plan_init(struct nimc_plan *plan, const struct nimc_step *step, struct nimc_error *err);

/* Turn `plan` back into one that does nothing, for that reason. It keeps its prediction. */
void nimc_plan_cancel(struct nimc_plan *plan, const struct nimc_step *step, enum nimc_reason reason);

/* Free what `plan` holds. A zeroed one is fine. */
void nimc_plan_clear(struct nimc_plan *plan);

#endif
