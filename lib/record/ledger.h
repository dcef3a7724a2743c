/* A step's ledger: what held from when to when, and what was measured meanwhile. Its outcome is a summary of that.
 *
 * It has a fixed size. When it is full, its oldest entry is added to a later one of the same kind, so sums stay exact.
 */
#ifndef NIMC_RECORD_LEDGER_H
#define NIMC_RECORD_LEDGER_H

#include "facts/effect.h"
#include "facts/observation.h"
#include "facts/outcome.h"
#include "record/losses.h"

#define NIMC_LEDGER_ENTRIES 128

struct nimc_ledger_entry {
    struct nimc_effect effect;
    double predicted_after;
    bool is_void;                  /* the action was taken back before it could count */
    enum nimc_action ended_action; /* if it follows one that was taken back; its reason then says why */
    double from_s, seconds;
};

/* Set the first three members, `profile` with its launch's name, and zero the rest. */
struct nimc_ledger {
    const struct nimc_nic *nic;
    const struct nimc_step *step;
    double floor_bytes_per_s;
    struct nimc_profile profile;

    int count;
    struct nimc_ledger_entry entries[NIMC_LEDGER_ENTRIES];
    struct nimc_losses losses;
    struct nimc_loss latest;      /* in the last interval */
    double predicted, core_price; /* the launch's */
    int paid_cores;
    double served_s; /* receive work where it was sent, since the last entry without an action */
    bool has_passed; /* a check, since then */
    bool has_ended, was_overridden;
    enum nimc_meter meter;
    int working_scans; /* in a row */
    bool has_worked;
    double throttled_s; /* in which a throttle would have hidden what the step sends */
    bool has_sent;      /* in that time */
    struct nimc_ledger_device {
        double rx_bytes, tx_bytes, work_s;
        bool has_counters, had_traffic;
    } devices[NIMC_DEVICE_LIMIT];
};

/* Enter what holds from `at_s` on. Returns whether that is news. */
bool nimc_ledger_enter(struct nimc_ledger *ledger, double at_s, struct nimc_effect effect,
                       const struct nimc_plan *plan);

/* Add what was measured under the policy's plan to the last entry. `second` is the time since the epoch, if other
 * nodes' traffic is to be compared with this one's; or else 0. */
void nimc_ledger_add(struct nimc_ledger *ledger, const struct nimc_observation *seen, const struct nimc_policy *policy,
                     int64_t second);

/* The part of that which tells of the traffic, for an interval in which the step worked unthrottled. Returns whether
 * any was measured. */
bool nimc_ledger_add_to_profile(struct nimc_profile *profile, const struct nimc_observation *seen,
                                struct nimc_loss loss);

/* Fill in an outcome's decision; and once the step has ended, its measurements. */
void nimc_ledger_sum_up(const struct nimc_ledger *ledger, struct nimc_outcome *outcome);

#endif
