/* What one observation shows of spread work, for the check of policy/spread_check.h. */
#ifndef NIMC_POLICY_SPREAD_WINDOW_H
#define NIMC_POLICY_SPREAD_WINDOW_H

#include "policy/state.h"

/* Whether the plan spreads that queue, and it can be at home for one window and spread for the next. */
bool nimc_spread_takes_turns(const struct nimc_policy *policy, const struct nimc_observation *seen, int queue);

/* What the step's threads together lose to those queues. */
double nimc_spread_total_load(const struct nimc_policy *policy, const struct nimc_observation *seen);

/* A check's first window at home also chooses the CPUs whose threads are sampled. */
struct nimc_window nimc_spread_window_of(struct nimc_policy *policy, const struct nimc_observation *seen,
                                         bool is_at_home);

#endif
