/* Judging moved work by windows in which it is moved and at home by turns.
 *
 * Each two neighbouring windows cast a vote on the traffic, and one on the job's progress. A question is decided once
 * one answer leads by enough; a vote that cannot be chance counts twice. Votes, unlike means, are not swayed by the odd
 * window in which a program changes phase.
 */
#ifndef NIMC_POLICY_ALTERNATION_H
#define NIMC_POLICY_ALTERNATION_H

#include "policy/trial.h"

#define NIMC_ALTERNATION_PAIRS 23 /* with progress in them, at the most */
#define NIMC_TELLING_SHARE 0.05   /* of its time, that a thread must compute to show progress */

struct nimc_window {
    bool is_at_home;
    bool is_paced; /* see nimc_trial_is_paced() */
    double seconds;
    struct nimc_throughput throughput;
    double computing_shares[NIMC_SAMPLED_COUNT]; /* NaN if unknown */
    double loads[NIMC_SAMPLED_COUNT];            /* what those threads lose */
    double worst_load;                           /* what the slowest thread loses */
    double total_load;                           /* and all would, to the work that moves */
};

/* Start one zeroed. */
struct nimc_alternation {
    int untelling_windows; /* that have made no pair with progress in it */
    bool has_last;         /* clear it after a gap */
    struct nimc_window last;
    double home_total_load; /* of the last window there */
    int starved_windows;    /* in a row, with more work than that and a core nearly full */
    int traffic_lead, gain_lead;
    size_t pair_count;    /* with progress in them */
    double summed_shares; /* that the thread has computed in them */
    double speedups[NIMC_ALTERNATION_PAIRS];
    double home_loads[NIMC_ALTERNATION_PAIRS];
    double quiet_shares[NIMC_ALTERNATION_PAIRS]; /* what the thread would compute without that load */
    double moved_loads[NIMC_ALTERNATION_PAIRS];
};

enum nimc_alternation_result {
    NIMC_ALTERNATION_OPEN,
    NIMC_ALTERNATION_GAINS,
    NIMC_ALTERNATION_NO_GAIN, /* or none that could be shown */
    NIMC_ALTERNATION_STARVES_JOB,
    NIMC_ALTERNATION_COSTS_TRAFFIC,
};

/* The share of its time that a load leaves a thread. */
double nimc_room_under(double load);

/* Add the next window, until the result is no longer open. The moved work must let through `least_rate_share` of the
 * traffic, unless that is 0, and speed the job up by `least_gain`. */
enum nimc_alternation_result nimc_alternation_add(struct nimc_alternation *alternation, struct nimc_window window,
                                                  double least_rate_share, double least_gain);

/* Whether it is decided that the job gains too little, whatever the traffic's votes will be. */
bool nimc_alternation_denies_gain(const struct nimc_alternation *alternation);

/* Start anew, but for what is known of the traffic. */
void nimc_alternation_forget_progress(struct nimc_alternation *alternation);

/* Whether a window at home would tell something now. It would not while a backlog starves the job, nor once the traffic
 * has been judged and the job does not compute. */
bool nimc_alternation_may_go_home(const struct nimc_alternation *alternation);

struct nimc_gain {
    double speedup;    /* of the job with the work moved, against at home */
    double left_share; /* what it still loses, as a share of its loss at home */
};

/* What the windows have shown. NaN after too few. */
struct nimc_gain nimc_alternation_gain(struct nimc_alternation *alternation);

/* The same for a later time with the work moved, which may have another load. */
struct nimc_gain nimc_alternation_gain_in(struct nimc_alternation *alternation, double computing_share,
                                          double total_load);

#endif
