#include "policy/spreading.h"

#include "policy/spread.h"
#include "policy/spread_check.h"

#define ASKED_GAIN 0.02 /* of the run time, for which --nimc=spread moves a queue again */

static void check(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    struct nimc_plan *plan = &policy->plan;
    const bool is_new = plan->action != NIMC_ACTION_SPREAD;

    if (is_new) {
        const bool are_untried = !nimc_policy_may_try(policy, seen, NIMC_ACTION_RESERVE) &&
                                 policy->backoffs[NIMC_ACTION_RESERVE].reason == NIMC_REASON_BACKED_OFF;

        policy->held_since_s = seen->at_s;
        policy->spare_cpus = are_untried ? 0 : hwloc_bitmap_weight(policy->occupancy.free_cpus);
    }
    plan->action = NIMC_ACTION_SPREAD;
    plan->reason = nimc_spread_reason(&policy->facts, nimc_spread_site_of(seen));
    plan->predicted_after = NAN;
    plan->awaits_idle_core = false;
    if (nimc_spread_check_applies(policy, seen)) {
        nimc_spread_check_start(policy, seen, is_new);
        return;
    }
    nimc_trial_start(&policy->trial, plan, seen);
    policy->state = nimc_policy_is_auto(policy) ? NIMC_STATE_CHECKING : NIMC_STATE_HOLDING;
}

bool nimc_spreading_improve(struct nimc_policy *policy, const struct nimc_observation *seen, double rival)
{
    const bool is_auto = nimc_policy_is_auto(policy);
    const double least_gain = is_auto ? policy->facts.step->threshold : ASKED_GAIN;

    /* A core that is about to count as idle would do better. */
    if (seen->load_count == 0 || (is_auto && policy->occupancy.is_settling) ||
        !nimc_policy_may_try(policy, seen, NIMC_ACTION_SPREAD) ||
        !(nimc_spread_plan(&policy->facts, seen, least_gain, NULL) < rival))
        return false;
    if (seen->has_threads && !isnan(nimc_spread_plan(&policy->facts, seen, least_gain, &policy->plan)))
        check(policy, seen);
    policy->is_alert |= !seen->has_threads;
    return true;
}

/* Whether the CPUs that were chosen are still the ones to choose. */
static bool still_fits(const struct nimc_policy *policy, const struct nimc_observation *seen)
{
    const struct nimc_spread_site site = nimc_spread_site_of(seen);
    const struct nimc_plan *plan = &policy->plan;

    for (int i = 0; i < plan->queue_count; i++)
        NIMC_CPUS_FOREACH(cpu, plan->queue_cpus[i])
            if (!nimc_spread_may_use(&policy->facts, site, cpu))
                return false;
    if (!nimc_policy_is_auto(policy) || hwloc_bitmap_iszero(seen->own_cpus))
        return true;
    if (nimc_policy_may_try(policy, seen, NIMC_ACTION_RESERVE) &&
        hwloc_bitmap_weight(policy->occupancy.free_cpus) > policy->spare_cpus)
        return false;
    return plan->reason == nimc_spread_reason(&policy->facts, site);
}

static bool note_fit(struct nimc_policy *policy, const struct nimc_observation *seen, bool is_worse)
{
    if (seen->has_threads)
        policy->misfit_scans = is_worse || !still_fits(policy, seen) ? policy->misfit_scans + 1 : 0;
    policy->is_alert |= is_worse || policy->misfit_scans > 0;
    if (policy->misfit_scans < NIMC_SCANS_TO_BELIEVE)
        return true;
    nimc_policy_let_go(policy, NIMC_STATE_WATCHING, NIMC_REASON_MEASURING);
    return false;
}

bool nimc_spreading_guard_at_home(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    return note_fit(policy, seen, false);
}

bool nimc_spreading_guard(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    if (!nimc_plan_moves_any(&policy->plan)) {
        nimc_policy_let_go(policy, NIMC_STATE_WATCHING,
                           nimc_policy_is_auto(policy) ? nimc_policy_name_rest(policy, seen) : NIMC_REASON_IMMOVABLE);
        return false;
    }

    const bool is_worse = nimc_policy_is_auto(policy) && policy->state == NIMC_STATE_HOLDING &&
                          nimc_spread_is_worse_than_home(&policy->facts, seen);
    if (!note_fit(policy, seen, is_worse))
        return false;
    if (nimc_spread_is_cramped(&policy->facts, seen, &policy->plan)) {
        nimc_policy_back_off(policy, seen, NIMC_REASON_NO_GAIN);
        return false;
    }
    return !nimc_policy_misses_work(policy, seen);
}
