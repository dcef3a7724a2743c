#include "policy/spread_window.h"

#include "policy/spread.h"

bool nimc_spread_takes_turns(const struct nimc_policy *policy, const struct nimc_observation *seen, int queue)
{
    return nimc_plan_moves(&policy->plan, queue) && !nimc_queue_has_threads(&seen->queues.items[queue]);
}

double nimc_spread_total_load(const struct nimc_policy *policy, const struct nimc_observation *seen)
{
    double loss = 0;

    for (size_t i = 0; i < seen->load_count; i++)
        loss += nimc_spread_takes_turns(policy, seen, seen->loads[i].queue)
                    ? nimc_observation_loss(seen, &seen->loads[i])
                    : 0;
    return loss;
}

static double loss_on(const struct nimc_observation *seen, int cpu)
{
    double loss = 0;

    for (size_t i = 0; i < seen->load_count; i++)
        loss += seen->loads[i].cpu == cpu ? nimc_observation_loss(seen, &seen->loads[i]) : 0;
    return loss;
}

/* A CPU of the step that gets enough of the work to matter; or -1. Two threads can speak for the job only if the work
 * comes from one of them. */
static int find_peer(const struct nimc_policy *policy, const struct nimc_observation *seen, int home_cpu)
{
    const double harmless = nimc_step_harmless_load(policy->facts.step);

    if (!nimc_policy_is_auto(policy) || nimc_spread_total_load(policy, seen) - loss_on(seen, home_cpu) > harmless)
        return -1;
    for (int i = 0; i < seen->queues.count; i++) {
        hwloc_const_bitmap_t cpus = policy->plan.queue_cpus[i];

        if (!nimc_spread_takes_turns(policy, seen, i) ||
            seen->queues.items[i].total_load <= hwloc_bitmap_weight(cpus) * harmless)
            continue;
        NIMC_CPUS_FOREACH(cpu, cpus)
            if (cpu != home_cpu && hwloc_bitmap_isset(seen->own_cpus, (unsigned)cpu))
                return cpu;
    }
    return -1;
}

struct nimc_window nimc_spread_window_of(struct nimc_policy *policy, const struct nimc_observation *seen,
                                         bool is_at_home)
{
    int *cpus = policy->spread_check.cpus;

    if (is_at_home && cpus[NIMC_SAMPLED_HOME] < 0) {
        cpus[NIMC_SAMPLED_HOME] = nimc_spread_worst_cpu(&policy->facts, seen);
        cpus[NIMC_SAMPLED_PEER] = find_peer(policy, seen, cpus[NIMC_SAMPLED_HOME]);
    }
    hwloc_bitmap_zero(policy->trial.queues);
    for (int i = 0; i < seen->queues.count; i++)
        if (nimc_spread_takes_turns(policy, seen, i))
            hwloc_bitmap_set(policy->trial.queues, (unsigned)i);

    struct nimc_window window = {
        .is_at_home = is_at_home,
        .is_paced = nimc_trial_is_paced(&policy->plan, seen),
        .seconds = seen->seconds,
        .throughput = nimc_throughput_of(policy->trial.queues, seen),
        .worst_load = nimc_spread_worst_load(&policy->facts, seen),
        .total_load = nimc_spread_total_load(policy, seen),
    };
    for (int thread = 0; thread < NIMC_SAMPLED_COUNT; thread++) {
        window.computing_shares[thread] = seen->computing_shares[thread];
        window.loads[thread] = loss_on(seen, cpus[thread]);
    }
    return window;
}
