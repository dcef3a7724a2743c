/* Checking that spreading pays, by sending the queues home for every other window.
 *
 * The job waits for its slowest node, so one node's gain shows only while the others are spread too. The windows and
 * the checks therefore keep to the wall clock, which the nodes share.
 */
#ifndef NIMC_POLICY_SPREAD_CHECK_H
#define NIMC_POLICY_SPREAD_CHECK_H

#include "policy/state.h"

/* Whether the plan spreads queues that can be checked so. Threads cannot: they move only with the next observation. */
bool nimc_spread_check_applies(const struct nimc_policy *policy, const struct nimc_observation *seen);

/* Begin a check of a plan that is new with this observation. `was_at_home` says that nothing was spread before. A plan
 * that only has more of the same brings the next check forward. */
void nimc_spread_check_start(struct nimc_policy *policy, const struct nimc_observation *seen, bool was_at_home);

/* Put the plan's places back after a window at home. Returns whether `seen` is of such a window. */
bool nimc_spread_check_resume(struct nimc_policy *policy, const struct nimc_observation *seen);

/* Count the window, and plan the next one. Between checks, follow the job's progress, and begin one that is due.
 * At any time, keep the queues at home while policy/imbalance.h favours that. */
void nimc_spread_check_advance(struct nimc_policy *policy, const struct nimc_observation *seen, bool was_at_home);

/* The CPU whose thread the next observation is to have sampled, or -1. */
int nimc_spread_check_sampled_cpu(const struct nimc_spread_check *check, enum nimc_sampled thread);

#endif
