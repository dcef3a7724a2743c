#include "policy/policy.h"

#include <stdlib.h>
#include <string.h>

#include "policy/decide.h"
#include "policy/deferring.h"
#include "policy/reserving.h"
#include "policy/spread.h"
#include "policy/spread_check.h"
#include "policy/spreading.h"

/* Paced traffic is compared with its rate at home after so long, and then ever more rarely. */
#define FIRST_RETRIAL_S 1.0
#define RETRIAL_FACTOR 4
#define LONGEST_RETRIAL_S 300.0

static int launch(struct nimc_policy *policy, const struct nimc_observation *seen, struct nimc_error *err)
{
    const struct nimc_facts *facts = &policy->facts;
    struct nimc_plan *plan = &policy->plan;

    nimc_policy_clear(policy);
    if (nimc_decide(facts, plan, err) < 0)
        return -1;
    policy->launch_reason = plan->reason;
    policy->retrial_s = FIRST_RETRIAL_S;
    if (!facts->nic || !(nimc_step_may_move_work(facts->step) || facts->step->mode == NIMC_MODE_OBSERVE))
        return 0;

    policy->kept_cpus = hwloc_bitmap_alloc();
    policy->trial.queues = hwloc_bitmap_alloc();
    policy->busy_queues = calloc((size_t)plan->queue_count + 1, sizeof(*policy->busy_queues));
    if (!policy->kept_cpus || !policy->trial.queues || !policy->busy_queues ||
        nimc_occupancy_start(&policy->occupancy, facts, err) < 0)
        return nimc_fail_memory(err);
    nimc_occupancy_follow(&policy->occupancy, facts, plan);
    if (facts->step->mode == NIMC_MODE_OBSERVE)
        return 0;
    policy->has_found_work = plan->action == NIMC_ACTION_RESERVE && !nimc_plan_moves_any(plan);
    if (policy->has_found_work || hwloc_bitmap_intersects(plan->reserved_cpus, policy->occupancy.slurm_cpus))
        hwloc_bitmap_copy(policy->kept_cpus, plan->reserved_cpus);
    for (int i = 0; i < plan->queue_count; i++)
        (void)nimc_hysteresis_note(&policy->busy_queues[i], 0, nimc_plan_moves(plan, i));
    if (seen->prediction->has_traffic && seen->prediction->source != NIMC_SOURCE_HISTORY)
        policy->launch_rx_bytes_per_s = seen->prediction->traffic.rx_bytes_per_s;
    policy->state = plan->action == NIMC_ACTION_NONE       ? NIMC_STATE_WATCHING
                    : plan->action == NIMC_ACTION_THROTTLE ? NIMC_STATE_THROTTLING
                                                           : NIMC_STATE_HOLDING;
    return 0;
}

/* Without traffic the loads are known too: there are none. */
static bool knows_loads(const struct nimc_observation *seen)
{
    return seen->meter != NIMC_METER_NONE || !nimc_observation_has_traffic(seen);
}

/* Follow what has happened to the queues: refused by the kernel, moved on by another step, or idle for a while. */
static int note_queues(struct nimc_policy *policy, const struct nimc_observation *seen, struct nimc_error *err)
{
    struct nimc_plan *plan = &policy->plan;
    const size_t known = (size_t)plan->queue_count, count = (size_t)seen->queues.count;

    if (count > known) {
        struct nimc_hysteresis *grown = reallocarray(policy->busy_queues, count, sizeof(*grown));

        if (!grown)
            return nimc_fail_memory(err);
        policy->busy_queues = grown;
        memset(grown + known, 0, (count - known) * sizeof(*grown));
    }
    if (nimc_plan_add_queues(plan, seen->queues.count, err) < 0)
        return -1;
    for (size_t i = 0; i < seen->load_count; i++)
        if (seen->loads[i].share >= NIMC_BUSY_QUEUE_LOAD)
            (void)nimc_hysteresis_note(&policy->busy_queues[seen->loads[i].queue], seen->at_s, true);
    for (int i = 0; i < seen->queues.count; i++) {
        const struct nimc_queue *queue = &seen->queues.items[i];
        const bool is_over = knows_loads(seen) && nimc_hysteresis_note(&policy->busy_queues[i], seen->at_s, false);

        nimc_plan_send_home(plan, i);
        if (!queue->is_held || (is_over && !nimc_policy_takes_in_advance(policy, queue)))
            continue;
        hwloc_bitmap_copy(plan->queue_cpus[i], queue->moved_cpus);
        if (queue->rotates)
            hwloc_bitmap_set(plan->rotating_queues, (unsigned)i);
    }
    return 0;
}

static bool is_mostly_of_filesystems(const struct nimc_observation *seen)
{
    double lead = 0;

    for (size_t i = 0; i < seen->load_count; i++)
        if (hwloc_bitmap_isset(seen->own_cpus, (unsigned)seen->loads[i].cpu))
            lead += seen->queues.items[seen->loads[i].queue].kind == NIMC_QUEUE_FILESYSTEM ? seen->loads[i].share
                                                                                           : -seen->loads[i].share;
    return lead > 0;
}

/* Why nothing is done for a step that is slowed so much. */
static enum nimc_reason name_obstacle(const struct nimc_policy *policy, const struct nimc_observation *seen,
                                      enum nimc_balance balance)
{
    const struct nimc_step *step = policy->facts.step;
    const double price = policy->plan.core_price, slowdown = nimc_policy_slowdown(seen);

    if (is_mostly_of_filesystems(seen))
        return NIMC_REASON_FILE_SYSTEM;
    if (!hwloc_bitmap_iszero(policy->occupancy.free_cpus))
        return balance == NIMC_BALANCE_NO_ROOM ? NIMC_REASON_SATURATED : NIMC_REASON_IMMOVABLE;
    if (!step->owns_node || !step->may_steer)
        return step->owns_node ? NIMC_REASON_IMMOVABLE : NIMC_REASON_SHARED;
    if (isinf(price) || price <= 1)
        return step->places_threads                                                        ? NIMC_REASON_PINNED
               : isnan(policy->occupancy.working_since_s) || policy->occupancy.is_settling ? NIMC_REASON_UNSEEN
                                                                                           : NIMC_REASON_PACKED;
    if (!nimc_step_gains(step, slowdown, price, 0))
        return NIMC_REASON_TOO_COSTLY;
    if (!step->may_shrink)
        return NIMC_REASON_NO_CONSENT;
    return policy->launch_reason == NIMC_REASON_UNPROVEN ? NIMC_REASON_UNPROVEN : NIMC_REASON_TOO_LATE;
}

/* Free cores come first. Then it is spreading or a throttle, whichever leaves less. Returns whether one is begun. */
static bool remedy(struct nimc_policy *policy, const struct nimc_observation *seen, enum nimc_balance *balance)
{
    const enum nimc_mode mode = policy->facts.step->mode;

    *balance = mode == NIMC_MODE_SPREAD ? NIMC_BALANCE_KEPT : nimc_reserving_relieve(policy, seen);
    return *balance == NIMC_BALANCE_CHANGED ||
           (mode != NIMC_MODE_RESERVE && nimc_spreading_improve(policy, seen, nimc_deferring_leaves(policy, seen)));
}

static void watch(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    const enum nimc_mode mode = policy->facts.step->mode;
    enum nimc_balance balance;

    if (mode == NIMC_MODE_RESERVE)
        nimc_reserving_move_in_advance(policy, seen);
    if (policy->state != NIMC_STATE_WATCHING || !knows_loads(seen) || remedy(policy, seen, &balance) ||
        !nimc_policy_is_auto(policy))
        return;
    policy->plan.reason = nimc_policy_is_harmed(policy, seen) ? name_obstacle(policy, seen, balance)
                                                              : nimc_policy_name_rest(policy, seen);
    if (!nimc_policy_is_harmed(policy, seen))
        nimc_reserving_move_in_advance(policy, seen);
    if (policy->state == NIMC_STATE_WATCHING)
        nimc_deferring_consider(policy, seen);
}

static bool stands(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    if (policy->plan.action == NIMC_ACTION_RESERVE)
        return nimc_reserving_guard(policy, seen);
    /* The step has begun to send what it has declared background. */
    if (nimc_step_gains(policy->facts.step, nimc_policy_slowdown(seen), nimc_deferring_leaves(policy, seen), 0)) {
        nimc_policy_let_go(policy, NIMC_STATE_WATCHING, NIMC_REASON_MEASURING);
        nimc_deferring_consider(policy, seen);
        return false;
    }
    return nimc_spreading_guard(policy, seen) && !nimc_spreading_improve(policy, seen, INFINITY);
}

static void judge_trial(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    const enum nimc_trial_result result = nimc_trial_note(&policy->trial, seen);

    if (result == NIMC_TRIAL_FAILED)
        nimc_policy_back_off(policy, seen, NIMC_REASON_NO_GAIN);
    else if (result == NIMC_TRIAL_PASSED)
        policy->state = NIMC_STATE_HOLDING;
}

/* A move in advance had nothing to be compared with, and any other may have passed by chance. So the queues go home for
 * one window, and move again as any others do. Returns whether they go. */
static bool retry(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    struct nimc_plan *plan = &policy->plan;

    if (!nimc_policy_is_auto(policy) || plan->shrunk_task >= 0 || !nimc_trial_is_paced(plan, seen) ||
        (policy->paced_s += seen->seconds) < policy->retrial_s)
        return false;
    policy->paced_s = 0;
    policy->retrial_s = fmin(RETRIAL_FACTOR * policy->retrial_s, LONGEST_RETRIAL_S);
    policy->is_alert = true;
    for (int i = 0; i < plan->queue_count; i++)
        nimc_plan_send_home(plan, i);
    if (!nimc_reserving_settle(policy, seen))
        nimc_policy_let_go(policy, NIMC_STATE_WATCHING, NIMC_REASON_MEASURING);
    return true;
}

/* Slurm has given another step a core that tasks were shifted to, since in its books they are where it put them. */
static void shift_back(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    if (policy->plan.action == NIMC_ACTION_RESERVE)
        nimc_policy_back_off(policy, seen, NIMC_REASON_BACKED_OFF);
    for (int i = 0; i < policy->facts.step->task_count; i++)
        hwloc_bitmap_copy(policy->plan.task_cpus[i], policy->facts.step->task_cpus[i]);
    nimc_occupancy_follow(&policy->occupancy, &policy->facts, &policy->plan);
    hwloc_bitmap_zero(policy->occupancy.free_cpus);
    policy->occupancy.crowded_scans = 0;
}

static void advance(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    enum nimc_balance balance;

    if (policy->state == NIMC_STATE_BACKING_OFF && nimc_policy_may_try(policy, seen, NIMC_ACTION_RESERVE) &&
        nimc_policy_may_try(policy, seen, NIMC_ACTION_SPREAD))
        policy->state = NIMC_STATE_WATCHING;

    const bool was_at_home = nimc_spread_check_resume(policy, seen);
    if (nimc_spread_check_applies(policy, seen)) {
        if (was_at_home ? nimc_spreading_guard_at_home(policy, seen) : stands(policy, seen))
            nimc_spread_check_advance(policy, seen, was_at_home);
        return;
    }
    policy->spread_check = (struct nimc_spread_check){0};
    switch (policy->state) {
    case NIMC_STATE_WATCHING:
        watch(policy, seen);
        break;
    case NIMC_STATE_CHECKING:
        if (stands(policy, seen))
            judge_trial(policy, seen);
        break;
    case NIMC_STATE_HOLDING:
        if (stands(policy, seen) && !retry(policy, seen) && policy->plan.action == NIMC_ACTION_RESERVE &&
            nimc_reserving_relieve(policy, seen) != NIMC_BALANCE_CHANGED)
            nimc_reserving_move_in_advance(policy, seen);
        break;
    case NIMC_STATE_BACKING_OFF:
        if (!knows_loads(seen) || !remedy(policy, seen, &balance))
            nimc_deferring_consider(policy, seen);
        break;
    default:
        break;
    }
}

static int preview(struct nimc_policy *policy, const struct nimc_observation *seen, struct nimc_error *err)
{
    const struct nimc_facts *facts = &policy->facts;
    struct nimc_preview *would = &policy->preview;

    if (nimc_plan_add_queues(&policy->plan, seen->queues.count, err) < 0)
        return -1;
    nimc_occupancy_note(&policy->occupancy, facts, &policy->plan, seen);
    *would = (struct nimc_preview){NIMC_REASON_HARMLESS, 1};
    if (!nimc_policy_is_harmed(policy, seen))
        return 0;

    const enum nimc_balance balance =
        nimc_balance_relieve(facts, &policy->occupancy, seen, &policy->plan, NULL, &would->left_share);
    const double spread =
        balance == NIMC_BALANCE_CHANGED ? NAN : nimc_spread_plan(facts, seen, facts->step->threshold, NULL);
    if (balance == NIMC_BALANCE_CHANGED)
        would->reason = NIMC_REASON_IDLE_CORE;
    else if (isnan(spread))
        would->reason = name_obstacle(policy, seen, balance);
    else
        *would = (struct nimc_preview){nimc_spread_reason(facts, nimc_spread_site_of(seen)),
                                       (1 - 1 / spread) / fmin(nimc_spread_worst_load(facts, seen), 1)};
    policy->is_alert = policy->occupancy.is_settling;
    return 0;
}

int nimc_policy_decide(struct nimc_policy *policy, const struct nimc_observation *seen, struct nimc_error *err)
{
    policy->facts.queues = &seen->queues;
    policy->is_alert = false;
    if (seen->prediction) {
        policy->facts.prediction = seen->prediction;
        return launch(policy, seen, err);
    }
    if (seen->stop_reason != NIMC_REASON_OFF) {
        nimc_plan_cancel(&policy->plan, policy->facts.step, seen->stop_reason);
        policy->state = NIMC_STATE_PASSIVE;
        policy->spread_check.is_running = policy->spread_check.is_following = false;
    }
    if (policy->state == NIMC_STATE_PASSIVE) {
        nimc_deferring_follow(policy, seen);
        return policy->facts.step->mode == NIMC_MODE_OBSERVE && policy->facts.nic ? preview(policy, seen, err) : 0;
    }
    if (note_queues(policy, seen, err) < 0)
        return -1;
    nimc_occupancy_note(&policy->occupancy, &policy->facts, &policy->plan, seen);
    if (policy->occupancy.crowded_scans >= NIMC_SCANS_TO_BELIEVE)
        shift_back(policy, seen);
    advance(policy, seen);
    nimc_deferring_follow(policy, seen);
    policy->plan.is_rotating = nimc_spread_is_worth_rotating(&policy->plan, seen);
    policy->is_alert |= policy->occupancy.contested_scans > 0 || policy->occupancy.crowded_scans > 0 ||
                        (policy->occupancy.is_settling && nimc_policy_is_harmed(policy, seen));
    return 0;
}
