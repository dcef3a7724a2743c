/* Keeping the work at home while the thread there has time to spare.
 *
 * Spreading takes work from one thread and gives it to its peers. On a few cores each peer gets much, and the job loses
 * while a peer is the slow one already, because it has more to compute or its core runs slower. Threads that wait for
 * each other compute in proportion to what a step takes them. So their shares, wherever the work is, tell how fast the
 * job would go with the work in the other place.
 */
#ifndef NIMC_POLICY_IMBALANCE_H
#define NIMC_POLICY_IMBALANCE_H

#include "policy/alternation.h"

/* Start one zeroed. */
struct nimc_imbalance {
    bool favours_home;
    double home_s;        /* for how long it has lately done so */
    double try_at_home_s; /* what that must reach before spreading is tried without a reason to expect a gain */

    bool has_last; /* clear it when the work gets other places */
    bool was_at_home;
    double home_loads[NIMC_SAMPLED_COUNT];       /* of the threads' CPUs, with the work at home */
    double spread_loads[NIMC_SAMPLED_COUNT];     /* and spread */
    double computing_shares[NIMC_SAMPLED_COUNT]; /* over the last few windows */
};

/* Add the next window. Home is favoured once the peer would be the slowest thread with its part of the work. That ends
 * when spreading would be faster by `least_gain`, or after a while in which neither thread waits. */
void nimc_imbalance_add(struct nimc_imbalance *imbalance, const struct nimc_window *window, double least_gain);

/* Whether home has been favoured for so long, or so often, that spreading is not worth its upkeep. */
bool nimc_imbalance_lasts(const struct nimc_imbalance *imbalance);

#endif
