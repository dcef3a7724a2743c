/* Spreading while a step runs: when to begin, and whether to go on. */
#ifndef NIMC_POLICY_SPREADING_H
#define NIMC_POLICY_SPREADING_H

#include "policy/state.h"

/* Spread, or spread better, if that pays and leaves less of a slowdown than `rival`. Returns whether it does. That
 * takes fresh knowledge of where the threads are, so the plan may change only with the next observation. */
bool nimc_spreading_improve(struct nimc_policy *policy, const struct nimc_observation *seen, double rival);

/* End the spreading if need be. Returns whether it stands. */
bool nimc_spreading_guard(struct nimc_policy *policy, const struct nimc_observation *seen);

/* The same after a window at home, which tells only whether the chosen CPUs are still the ones to choose. */
bool nimc_spreading_guard_at_home(struct nimc_policy *policy, const struct nimc_observation *seen);

#endif
