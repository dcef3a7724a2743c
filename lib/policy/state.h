/* What the policy remembers from one observation to the next, and the ways in which any action ends. */
#ifndef NIMC_POLICY_STATE_H
#define NIMC_POLICY_STATE_H

#include "policy/hysteresis.h"
#include "policy/imbalance.h"
#include "policy/occupancy.h"
#include "policy/trial.h"

enum nimc_state {
    NIMC_STATE_PASSIVE,     /* the launch's plan stands: the mode asks for no more, or nimc has had to stop */
    NIMC_STATE_WATCHING,    /* nothing is held */
    NIMC_STATE_CHECKING,    /* queues have just moved, and go back unless that helps */
    NIMC_STATE_HOLDING,     /* cores are reserved, or the work is spread */
    NIMC_STATE_BACKING_OFF, /* an action was taken back, and is not tried for a while */
    NIMC_STATE_THROTTLING,
    NIMC_STATE_COUNT,
};

/* What auto would do about the latest observation of a step that is only observed. */
struct nimc_preview {
    enum nimc_reason reason; /* NIMC_REASON_OFF if that is not known */
    double left_share;       /* of what the step loses */
};

struct nimc_backoff {
    double pause_s; /* the last one */
    double until_s;
    enum nimc_reason reason;
};

/* See policy/spread_check.h. */
struct nimc_spread_check {
    bool is_open;
    bool is_running; /* and has the traffic for it: the next observation is to be one of its windows */
    struct nimc_alternation alternation;
    struct nimc_imbalance imbalance;
    int cpus[NIMC_SAMPLED_COUNT]; /* whose threads are to be sampled; -1 for none */
    hwloc_bitmap_t *places;       /* in a window at home, the plan's rotating queues and then each queue's CPUs */
    double interval_s, due_s;     /* of the next check */

    bool is_fresh;                           /* the progress has not been set against the last check yet */
    int belied_checks;                       /* in a row, whose gain was gone right after them */
    bool is_following;                       /* between checks, those threads are to be sampled too */
    double followed_s, computed_s, loaded_s; /* since the progress was last set against the check's */
};

/* See policy/deferring.h. */
struct nimc_deferral {
    struct nimc_hysteresis sending;
    double s_per_byte; /* that this node loses to what it receives */

    int most_demand, working_demand; /* with its senders, and without */
    bool has_scanned;                /* since the step began to send above its rate */
    double scanned_s;
    double waiting_s;   /* in a row, with a cap binding and most threads idle */
    double idle_lead_s; /* how much longer it has sent with most of them idle than at work */
    bool is_awaited;    /* a cap was lifted for that, and there is to be no other */

    bool was_capped;
    double sent_s; /* when it last sent, since then */
};

/* Set `node`, `nic` and `step` of `facts`, which must outlive it, and zero the rest. */
struct nimc_policy {
    struct nimc_facts facts;
    enum nimc_state state;
    struct nimc_plan plan; /* the intent */
    bool is_alert;         /* the next observation should have the threads */
    struct nimc_preview preview;
    struct nimc_spread_check spread_check;
    double spread_left_share; /* of the loss at home, as last measured: 1 if a check ended it, NaN if there is none */

    enum nimc_reason launch_reason;
    hwloc_bitmap_t kept_cpus; /* that the launch has cleared of tasks: they stay reserved without any queue */
    bool has_found_work;      /* on those, and could not move it */
    struct nimc_occupancy occupancy;
    struct nimc_trial trial;
    struct nimc_hysteresis *busy_queues; /* as many as the plan has */
    struct nimc_deferral deferral;
    double launch_rx_bytes_per_s;
    double missing_s;          /* for how long the work has run elsewhere */
    double paced_s, retrial_s; /* of paced traffic since the last comparison, and until the next */
    double held_since_s;
    struct nimc_backoff backoffs[NIMC_ACTION_COUNT];
    bool needs_evidence; /* a move has not helped, so none is made in advance any more */
    int misfit_scans;    /* in a row, that speak for other CPUs than the work is spread over */
    int spare_cpus;      /* that were free, and too few, when spreading began */
};

void nimc_policy_clear(struct nimc_policy *policy);

const char *nimc_state_name(enum nimc_state state);

bool nimc_policy_is_auto(const struct nimc_policy *policy);

/* What the receive work in `seen` costs the step, and whether that is more than the site's threshold. */
double nimc_policy_slowdown(const struct nimc_observation *seen);
bool nimc_policy_is_harmed(const struct nimc_policy *policy, const struct nimc_observation *seen);

/* Whether a queue is moved before its load is known, and stays so while it is idle. */
bool nimc_policy_takes_in_advance(const struct nimc_policy *policy, const struct nimc_queue *queue);

/* Why no action is needed. */
enum nimc_reason nimc_policy_name_rest(const struct nimc_policy *policy, const struct nimc_observation *seen);

/* End the action. Tasks get back the cores that they lost, but stay where they were shifted to: their memory is there.
 */
void nimc_policy_let_go(struct nimc_policy *policy, enum nimc_state state, enum nimc_reason reason);

/* End it, and leave that action alone for a while. */
void nimc_policy_back_off(struct nimc_policy *policy, const struct nimc_observation *seen, enum nimc_reason reason);
bool nimc_policy_may_try(const struct nimc_policy *policy, const struct nimc_observation *seen,
                         enum nimc_action action);

/* Back off if the moved work has not followed for a second. Returns whether it has done so. */
bool nimc_policy_misses_work(struct nimc_policy *policy, const struct nimc_observation *seen);

#endif
