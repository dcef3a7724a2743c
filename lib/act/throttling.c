#include "act/throttling.h"

#include <unistd.h>

#include "act/throttle.h"
#include "base/clock.h"
#include "base/text.h"
#include "ipc/environment.h"
#include "node/topology.h"
#include "node/traffic.h"
#include "policy/budget.h"

#define CHECK_PERIOD_S 0.5
#define CHECKS_TO_BELIEVE 2
#define WIRE_FACTOR 1.25   /* the device counts headers and acknowledgements too */
#define HEADER_FACTOR 1.06 /* and traffic control the headers, here of TCP with an MTU of 1,500 */
#define NOTABLE_BYTES (1 << 20)

static int open_limit(struct nimc_throttling *throttling, const struct nimc_target *target,
                      struct nimc_journal *journal, const struct nimc_plan *plan, struct nimc_error *err)
{
    struct nimc_pace_limit terms = {
        .spares_foreground = target->step->mode == NIMC_MODE_AUTO,
        .budget_bytes_per_s = (uint64_t)ceil(nimc_budget_bytes_per_s(target->step, target->nic->path, plan)),
    };

    if (nimc_task_env_check_library(err) < 0)
        return -1;
    nimc_text_copy(terms.action, sizeof(terms.action), nimc_action_name(plan->action));
    nimc_text_copy(terms.reason, sizeof(terms.reason), nimc_reason_name(plan->reason));
    throttling->checked_ns = nimc_clock_ns();
    throttling->device_bytes = nimc_traffic_sample(NIMC_LIVE_ROOT, target->nic).tx_bytes;
    if (!target->step->may_steer)
        return nimc_pacing_open_private(&throttling->pacing, &terms, err);
    return nimc_pacing_open(&throttling->pacing, &terms, journal, target->state_dir, &target->holder, target->tasks[0],
                            target->scope.uid, err);
}

static int enclose(struct nimc_throttling *throttling, const struct nimc_target *target, struct nimc_journal *journal,
                   struct nimc_error *err)
{
    if (!target->step->may_steer)
        return nimc_fail(err, "only root can throttle %s", target->nic->name);
    if (nimc_throttle_enclose(journal, target->tasks, target->step->task_count, &target->holder, throttling->group,
                              err) == 0)
        return 0;
    throttling->group[0] = '\0';
    return nimc_fail_within(err, "cannot throttle %s", target->nic->name);
}

static bool has_verbs(const struct nimc_nic *first)
{
    const struct nimc_nic *nic;
    int index = 0;

    while ((nic = nimc_nic_at(first, index++)) && !nic->is_verbs)
        continue;
    return nic != NULL;
}

/* Traffic control may be needed later: for verbs that bypass the pacer, for a share, or for sending that has yet to
 * begin. A user who declares a rate expects the last, and is not to lose packets to the hook then. */
static void prepare_tc(struct nimc_throttling *throttling, const struct nimc_target *target,
                       struct nimc_journal *journal)
{
    const struct nimc_nic *nic = target->nic;

    if ((nic->netdev[0] || (nic->others && target->step->mode == NIMC_MODE_AUTO)) &&
        enclose(throttling, target, journal, NULL) == 0 && target->has_own_rate && !nic->is_verbs)
        (void)nimc_throttle_hold_hooks(journal, nic, &target->holder, NULL);
}

/* Nothing that a probe has found decides whether the tasks get the library, so a step's nodes agree. */
int nimc_throttling_prepare(struct nimc_throttling *throttling, const struct nimc_target *target,
                            struct nimc_journal *journal, const struct nimc_plan *plan, struct nimc_error *err)
{
    const struct nimc_step *step = target->step;
    const struct nimc_nic *nic = target->nic;
    const bool is_requested = step->mode == NIMC_MODE_THROTTLE, is_needed = plan->action == NIMC_ACTION_THROTTLE;
    struct nimc_error fault;
    int status = 0;

    if (!(is_requested || step->mode == NIMC_MODE_AUTO) || step->rate_bytes_per_s <= 0)
        return 0;
    if (!is_needed || nic->is_verbs)
        prepare_tc(throttling, target, journal);
    else if (enclose(throttling, target, journal, err) < 0)
        return -1;
    if ((is_requested || target->node_count > 1 || has_verbs(nic)) &&
        open_limit(throttling, target, journal, plan, &fault) < 0) {
        if (nic->is_verbs && is_needed)
            return nimc_fail(err, "cannot throttle %s: %s", nic->name, fault.text);
        status = nimc_fail(err, "%s; RDMA traffic will not be throttled", fault.text);
    }
    if (target->node_count > 1 && nimc_announcing_open(&throttling->announcing, target, journal,
                                                       is_requested ? step->rate_bytes_per_s : 0, &fault) < 0)
        status =
            nimc_fail(err, "%s; this node cannot tell the step's other nodes to slow down, nor be told", fault.text);
    return status < 0;
}

/* The pacer counts no headers. Where it is at work, traffic control leaves room for them, or else small messages would
 * wait in their sockets behind what the pacer has let go. */
static double tc_rate_of(const struct nimc_throttling *throttling, double rate_bytes_per_s)
{
    return rate_bytes_per_s * (throttling->report.bulk_bytes > 0 ? HEADER_FACTOR : 1);
}

static int set_tc(struct nimc_throttling *throttling, const struct nimc_target *target, struct nimc_journal *journal,
                  const struct nimc_nic *nic, double rate_bytes_per_s, struct nimc_error *err)
{
    const double rate = tc_rate_of(throttling, rate_bytes_per_s);
    int status;

    if (throttling->tc_bytes_per_s > 0)
        status = nimc_throttle_change(&target->holder, rate, err);
    else if (throttling->group[0])
        status = nimc_throttle(journal, target, nic, throttling->group, rate, &throttling->classifier, err);
    else
        status = nimc_fail(err, "cannot throttle %s: the tasks are in no cgroup of their own", nic->name);
    if (status == 0)
        throttling->tc_bytes_per_s = rate;
    throttling->has_tc_failed = status < 0;
    return status;
}

static double cap_of(const struct nimc_plan *plan)
{
    return plan->share_bytes_per_s > 0 ? plan->share_bytes_per_s : plan->rate_bytes_per_s;
}

void nimc_throttling_drain(const struct nimc_throttling *throttling, const struct nimc_target *target,
                           const struct nimc_plan *plan)
{
    if (throttling->tc_bytes_per_s > 0 && (!plan || cap_of(plan) == 0))
        nimc_throttle_drain(target->state_dir, &target->holder);
}

bool nimc_throttling_follow(struct nimc_throttling *throttling, const struct nimc_plan *plan)
{
    throttling->budget_bytes_per_s = plan->budget_bytes_per_s;
    return cap_of(plan) != throttling->rate_bytes_per_s;
}

int nimc_throttling_set(struct nimc_throttling *throttling, const struct nimc_target *target,
                        struct nimc_journal *journal, const struct nimc_plan *plan, struct nimc_error *err)
{
    const struct nimc_nic *nic = nimc_nic_at(target->nic, plan->rate_bytes_per_s > 0 ? plan->throttled_device : 0);
    const double cap = cap_of(plan);

    if (cap == throttling->rate_bytes_per_s)
        return 0;
    if (cap > 0 && !nic->is_verbs && set_tc(throttling, target, journal, nic, cap, err) < 0)
        return -1;
    throttling->rate_bytes_per_s = cap;
    if (throttling->pacing.shared)
        nimc_pacing_set(&throttling->pacing, cap);
    if (cap > 0 || throttling->tc_bytes_per_s == 0)
        return 0;
    if (nimc_throttle_lift(journal, &target->holder, err) < 0)
        return -1;
    nimc_classifier_close(&throttling->classifier);
    throttling->tc_bytes_per_s = 0;
    throttling->has_queued = throttling->has_escaped = false;
    return 0;
}

/* Totals are compared, because a large message leaves long after it was posted. */
static double measure_unpaced_bytes_per_s(struct nimc_throttling *throttling, const struct nimc_nic *nic)
{
    double device_bytes = nimc_traffic_sample(NIMC_LIVE_ROOT, nic).tx_bytes;
    double seconds = nimc_clock_seconds_since(throttling->checked_ns);
    double before_bytes = throttling->unpaced_bytes;

    if (device_bytes >= throttling->device_bytes)
        throttling->sent_bytes += device_bytes - throttling->device_bytes;
    throttling->device_bytes = device_bytes;
    throttling->checked_ns = nimc_clock_ns();
    throttling->unpaced_bytes = fmax(throttling->sent_bytes - WIRE_FACTOR * (double)throttling->report.posted_bytes, 0);
    return (throttling->unpaced_bytes - before_bytes) / seconds;
}

static int hold_bypass(struct nimc_throttling *throttling, const struct nimc_target *target, struct nimc_error *err)
{
    const double rate = throttling->rate_bytes_per_s;
    const bool is_in_excess = measure_unpaced_bytes_per_s(throttling, target->nic) > WIRE_FACTOR * rate && rate > 0;
    struct nimc_journal journal;

    if (throttling->tc_bytes_per_s > 0)
        return throttling->has_tc_failed || throttling->tc_bytes_per_s == tc_rate_of(throttling, rate)
                   ? 0
                   : set_tc(throttling, target, NULL, target->nic, rate, err);
    throttling->excess_checks = is_in_excess ? throttling->excess_checks + 1 : 0;
    if (throttling->excess_checks < CHECKS_TO_BELIEVE)
        return 0;
    throttling->was_bypassed = true;
    if (!throttling->group[0] || !target->nic->netdev[0] || throttling->has_tc_failed)
        return 0;
    if (nimc_journal_open(&journal, target->state_dir, err) < 0)
        return -1;

    const int status = set_tc(throttling, target, &journal, target->nic, rate, err);
    nimc_journal_close(&journal);
    return status;
}

static void steer_share(struct nimc_throttling *throttling, const struct nimc_target *target,
                        struct nimc_observation *seen)
{
    struct nimc_share *share = &throttling->announcing.share;
    const double received = nimc_budget_traffic(target->nic, seen).rx_bytes_per_s;
    const double news = nimc_share_steer(share, seen->at_s, seen->seconds, received, throttling->budget_bytes_per_s);

    if (!isnan(news))
        nimc_announcing_send(&throttling->announcing, target, news);
    nimc_announcing_listen(&throttling->announcing, seen->at_s);
    if (share->bytes_per_s == 0)
        return;
    seen->share_bytes_per_s = fmax(share->bytes_per_s, target->least_rate_bytes_per_s);
    if (throttling->pacing.shared)
        nimc_pacing_tell_share(&throttling->pacing, share->bytes_per_s);
}

int nimc_throttling_maintain(struct nimc_throttling *throttling, const struct nimc_target *target,
                             struct nimc_observation *seen, struct nimc_error *err)
{
    const struct nimc_pacing_report *report = &throttling->report;

    seen->may_throttle = throttling->group[0] ? !throttling->has_tc_failed : throttling->pacing.shared != NULL;
    seen->share_bytes_per_s = seen->foreground_bytes_per_s = seen->debt_s = 0;
    if (throttling->tc_bytes_per_s > 0 && target->step->mode == NIMC_MODE_AUTO)
        seen->debt_s = nimc_throttle_queued_bytes(&target->holder) / throttling->tc_bytes_per_s;
    if (throttling->announcing.is_open)
        steer_share(throttling, target, seen);
    if (!throttling->pacing.shared)
        return 0;

    throttling->report = nimc_pacing_read(&throttling->pacing);
    seen->may_throttle |= target->nic->is_verbs;
    seen->debt_s += report->debt_s;
    if (report->foreground_bytes > throttling->foreground_bytes && seen->seconds > 0)
        seen->foreground_bytes_per_s =
            (double)(report->foreground_bytes - throttling->foreground_bytes) / seen->seconds;
    throttling->foreground_bytes = report->foreground_bytes;
    if (nimc_clock_seconds_since(throttling->checked_ns) < CHECK_PERIOD_S)
        return 0;
    if (target->step->may_steer && access(throttling->pacing.path, F_OK) < 0) {
        /* "nimc restore --all" has ended its lease. */
        nimc_pacing_close(&throttling->pacing);
        nimc_announcing_close(&throttling->announcing);
        return 0;
    }
    nimc_pacing_set(&throttling->pacing, throttling->rate_bytes_per_s);
    return hold_bypass(throttling, target, err);
}

/* The device's counters are the whole node's, file systems included. So a throttle has surely failed only for a job
 * that has the node to itself and posted nothing. */
static bool has_failed(const struct nimc_throttling *throttling, const struct nimc_target *target)
{
    return throttling->was_bypassed && target->step->owns_node && throttling->report.posted_bytes == 0;
}

static struct nimc_effect find_effect(const struct nimc_throttling *throttling, const struct nimc_target *target,
                                      struct nimc_effect effect)
{
    const double cap = throttling->rate_bytes_per_s;

    if (effect.action != NIMC_ACTION_THROTTLE) {
        if (cap == 0 || !(throttling->report.has_waited || throttling->has_queued))
            return effect;
        return effect.action == NIMC_ACTION_NONE ? (struct nimc_effect){NIMC_ACTION_THROTTLE, NIMC_REASON_RECEIVER, cap}
                                                 : (struct nimc_effect){effect.action, effect.reason, cap};
    }
    if (cap > 0 && cap < effect.rate_bytes_per_s && (throttling->report.has_waited || throttling->has_queued))
        return (struct nimc_effect){NIMC_ACTION_THROTTLE, NIMC_REASON_RECEIVER, cap};
    if (throttling->has_queued || throttling->report.posted_bytes > 0 ||
        (effect.reason == NIMC_REASON_REQUESTED && !target->nic->is_verbs))
        return effect;
    /* It is somebody else who sends. */
    if (effect.reason == NIMC_REASON_BACKGROUND && !throttling->was_bypassed)
        return (struct nimc_effect){NIMC_ACTION_NONE, NIMC_REASON_HARMLESS, 0};
    return (struct nimc_effect){NIMC_ACTION_NONE,
                                has_failed(throttling, target) && throttling->tc_bytes_per_s == 0 ? NIMC_REASON_FAILED
                                                                                                  : NIMC_REASON_UNPACED,
                                0};
}

struct nimc_effect nimc_throttling_effect(struct nimc_throttling *throttling, const struct nimc_target *target,
                                          struct nimc_effect effect)
{
    if (throttling->pacing.shared)
        throttling->report = nimc_pacing_read(&throttling->pacing);
    if (throttling->tc_bytes_per_s > 0) {
        throttling->has_queued = throttling->has_queued || nimc_throttle_passed_bytes(&target->holder) != 0;
        throttling->has_escaped = nimc_classifier_escaped_bytes(&throttling->classifier) > NOTABLE_BYTES;
    }
    effect = find_effect(throttling, target, effect);
    if (throttling->rate_bytes_per_s == 0 || effect.action > NIMC_ACTION_THROTTLE)
        return effect;
    if (throttling->has_escaped)
        effect.reason = NIMC_REASON_LOSSY;
    else if (throttling->report.has_unknown_library && !throttling->has_queued)
        effect.reason = NIMC_REASON_UNKNOWN_ABI;
    return effect;
}

int nimc_throttling_end(struct nimc_throttling *throttling, const struct nimc_target *target, struct nimc_error *err)
{
    nimc_pacing_close(&throttling->pacing);
    nimc_announcing_close(&throttling->announcing);
    nimc_classifier_close(&throttling->classifier);
    if (throttling->has_escaped)
        return nimc_fail(err, "some UDP packets were not throttled: the program uses non-blocking sockets, so a "
                              "throttle would have lost them");
    if (throttling->rate_bytes_per_s == 0 || !target->nic->is_verbs || !throttling->was_bypassed ||
        throttling->has_queued || !(target->step->owns_node || throttling->report.posted_bytes == 0))
        return 0;
    return nimc_fail(err,
                     "%s sent more than the throttle's rate, in a way that nimc cannot slow (see man nimc-throttle); "
                     "%sthe throttle did not work",
                     target->nic->name, has_failed(throttling, target) ? "" : "if that was this step, ");
}
