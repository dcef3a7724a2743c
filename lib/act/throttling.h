/* One step's throttle: the pacer in its tasks, traffic control for what passes an interface, and its receivers' share.
 */
#ifndef NIMC_ACT_THROTTLING_H
#define NIMC_ACT_THROTTLING_H

#include "act/announcing.h"
#include "act/pacing.h"
#include "facts/effect.h"
#include "facts/observation.h"
#include "facts/plan.h"

/* Start one zeroed. */
struct nimc_throttling {
    struct nimc_pacing pacing;         /* open if the tasks have the library */
    struct nimc_announcing announcing; /* open if the step has other nodes */
    char group[PATH_MAX];              /* the tasks' cgroup, if traffic control may be needed */
    double rate_bytes_per_s;           /* the plan's cap; 0 for none */
    double budget_bytes_per_s;         /* the plan's */

    double tc_bytes_per_s; /* what traffic control holds the tasks to; 0 if nothing */
    struct nimc_classifier classifier;
    bool has_tc_failed;
    bool has_queued;  /* some of the step's packets have passed traffic control */
    bool has_escaped; /* and some could not be slowed by it */

    /* Only while `pacing` is open. */
    struct nimc_pacing_report report;
    uint64_t foreground_bytes; /* at the last observation */
    int64_t checked_ns;
    double device_bytes;  /* the device's own count at that time; NaN if unknown */
    double sent_bytes;    /* since launch */
    double unpaced_bytes; /* those of them that the pacers cannot account for */
    int excess_checks;    /* checks in a row in which those grew faster than the rate */
    bool was_bypassed;
};

/* Before the tasks start: get ready for any throttle that the step may need. Returns 1, with a line for the user in
 * `err`, if the step must do without a part of that and `plan` can do so too. */
int nimc_throttling_prepare(struct nimc_throttling *throttling, const struct nimc_target *target,
                            struct nimc_journal *journal, const struct nimc_plan *plan, struct nimc_error *err);

/* Let traffic control's queue run empty, if `plan` ends it or is NULL. Call it with the journal closed, so that no step
 * waits. */
void nimc_throttling_drain(const struct nimc_throttling *throttling, const struct nimc_target *target,
                           const struct nimc_plan *plan);

/* Take the plan's budget over. Returns whether its cap is another than the one that holds. */
bool nimc_throttling_follow(struct nimc_throttling *throttling, const struct nimc_plan *plan);

/* Impose the plan's cap, or lift the throttle if it has none. */
int nimc_throttling_set(struct nimc_throttling *throttling, const struct nimc_target *target,
                        struct nimc_journal *journal, const struct nimc_plan *plan, struct nimc_error *err);

/* With each observation: fill in its part about the throttle, steer the share, renew the limit, and have traffic
 * control hold what the pacers do not. */
int nimc_throttling_maintain(struct nimc_throttling *throttling, const struct nimc_target *target,
                             struct nimc_observation *seen, struct nimc_error *err);

/* Correct a plan's effect by what the step's traffic has met. */
struct nimc_effect nimc_throttling_effect(struct nimc_throttling *throttling, const struct nimc_target *target,
                                          struct nimc_effect effect);

/* Lift the limit. Returns -1, with a line for the user, if traffic got past it. The leases are the caller's to end. */
int nimc_throttling_end(struct nimc_throttling *throttling, const struct nimc_target *target, struct nimc_error *err);

#endif
