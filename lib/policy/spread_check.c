#include "policy/spread_check.h"

#include "policy/spread_window.h"

#define FIRST_INTERVAL_S 16.0
#define INTERVAL_FACTOR 4
#define LONGEST_INTERVAL_S 256.0
#define FOLLOWED_S 0.5 /* between checks, over which the job's progress is taken together */
#define MOST_BELIED_CHECKS 2
#define DOUBT_FACTOR 16      /* by which the interval is cut once that shows no gain */
#define REFUTED_PAUSE_S 16.0 /* after a check that has shown no gain, rather than nothing; each costs the job */

bool nimc_spread_check_applies(const struct nimc_policy *policy, const struct nimc_observation *seen)
{
    for (int i = 0; policy->plan.action == NIMC_ACTION_SPREAD && i < seen->queues.count; i++)
        if (nimc_spread_takes_turns(policy, seen, i))
            return true;
    return false;
}

/* Whether the queues have enough work for their place to matter, to the job or to the traffic. */
static bool is_telling(const struct nimc_policy *policy, const struct nimc_observation *seen)
{
    return nimc_spread_total_load(policy, seen) > nimc_step_harmless_load(policy->facts.step) ||
           nimc_trial_is_paced(&policy->plan, seen);
}

/* The time until the wall clock shows a multiple of `interval_s`, and at least a quarter of that. */
static double wait_s(const struct nimc_observation *seen, double interval_s)
{
    const double left_s = interval_s - fmod(seen->clock_s, interval_s);

    return left_s < interval_s / 4 ? left_s + interval_s : left_s;
}

static enum nimc_alternation_result count_window(struct nimc_policy *policy, const struct nimc_observation *seen,
                                                 struct nimc_window window)
{
    /* What the user has asked for gives way only to a sender that it slows. */
    const bool traffic_counts = nimc_policy_is_auto(policy) || window.is_paced;

    return nimc_alternation_add(&policy->spread_check.alternation, window,
                                traffic_counts ? nimc_trial_least_rate_share(&policy->plan, seen) : 0,
                                policy->facts.step->threshold);
}

static void open_check(struct nimc_policy *policy)
{
    /* The threads may have moved since the last one. */
    if (!policy->spread_check.is_open)
        policy->spread_check.cpus[NIMC_SAMPLED_HOME] = policy->spread_check.cpus[NIMC_SAMPLED_PEER] = -1;
    policy->spread_check.is_open = policy->spread_check.is_running = true;
    policy->spread_check.is_following = false;
    policy->spread_check.alternation = (struct nimc_alternation){0};
    policy->state = NIMC_STATE_CHECKING;
}

static bool begins_to_rotate(const struct nimc_plan *plan, const struct nimc_observation *seen)
{
    NIMC_QUEUES_FOREACH(queue, &seen->queues)
        if (queue->rotates)
            return false;
    return !hwloc_bitmap_iszero(plan->rotating_queues);
}

void nimc_spread_check_start(struct nimc_policy *policy, const struct nimc_observation *seen, bool was_at_home)
{
    struct nimc_spread_check *check = &policy->spread_check;

    check->imbalance.has_last = false;
    /* Flows come and go. If each started a check, the queues would be at home for half of the run. */
    if (!was_at_home && !begins_to_rotate(&policy->plan, seen)) {
        check->due_s = fmin(check->due_s, seen->at_s + wait_s(seen, FIRST_INTERVAL_S));
        return;
    }
    check->interval_s = 0;
    policy->spread_left_share = NAN;
    open_check(policy);
    if (was_at_home) {
        const struct nimc_window window = nimc_spread_window_of(policy, seen, true);

        nimc_imbalance_add(&check->imbalance, &window, policy->facts.step->threshold);
        (void)count_window(policy, seen, window);
    }
}

/* A queue keeps its lease, and with it irqbalance's ban, unless its home is unknown. */
static void send_home(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    struct nimc_plan *plan = &policy->plan;
    hwloc_bitmap_t *places = nimc_cpus_alloc_array(plan->queue_count + 1);

    if (!(policy->spread_check.places = places))
        return;
    hwloc_bitmap_copy(places[0], plan->rotating_queues);
    for (int i = 0; i < plan->queue_count; i++) {
        if (!nimc_spread_takes_turns(policy, seen, i))
            continue;
        hwloc_bitmap_copy(places[1 + i], plan->queue_cpus[i]);
        nimc_plan_send_home(plan, i);
        hwloc_bitmap_copy(plan->queue_cpus[i], seen->queues.items[i].home_cpus);
    }
}

bool nimc_spread_check_resume(struct nimc_policy *policy, const struct nimc_observation *seen)
{
    hwloc_bitmap_t *places = policy->spread_check.places;

    if (!places)
        return false;
    for (int i = 0; places[1 + i]; i++) {
        const struct nimc_queue *queue = &seen->queues.items[i];
        const bool has_fallen_idle = queue->is_held && !nimc_plan_moves(&policy->plan, i);

        if (hwloc_bitmap_iszero(places[1 + i]) || queue->is_fixed || has_fallen_idle)
            continue;
        hwloc_bitmap_copy(policy->plan.queue_cpus[i], places[1 + i]);
        if (hwloc_bitmap_isset(places[0], (unsigned)i))
            hwloc_bitmap_set(policy->plan.rotating_queues, (unsigned)i);
    }
    nimc_cpus_free_array(places);
    policy->spread_check.places = NULL;
    return true;
}

/* There is a saving to keep true, or for auto a reason to stop. */
static bool is_worth_following(const struct nimc_policy *policy, double left_share)
{
    return nimc_policy_is_auto(policy) ? !isnan(left_share) : left_share < 1;
}

static void give_up(struct nimc_policy *policy, const struct nimc_observation *seen, bool is_refuted)
{
    struct nimc_backoff *backoff = &policy->backoffs[NIMC_ACTION_SPREAD];

    if (is_refuted)
        policy->spread_left_share = 1;
    nimc_policy_back_off(policy, seen, NIMC_REASON_NO_GAIN);
    backoff->pause_s = fmax(backoff->pause_s, is_refuted ? REFUTED_PAUSE_S : 0);
    backoff->until_s = seen->at_s + wait_s(seen, backoff->pause_s);
}

static void conclude(struct nimc_policy *policy, const struct nimc_observation *seen,
                     enum nimc_alternation_result result)
{
    struct nimc_spread_check *check = &policy->spread_check;

    policy->spread_left_share = nimc_alternation_gain(&check->alternation).left_share;

    /* Idle threads take no time from the job, so there it need not be seen to gain where it cannot be seen at all. */
    const bool needs_no_gain = !nimc_policy_is_auto(policy) ||
                               (policy->plan.reason == NIMC_REASON_IDLE_SIBLINGS && isnan(policy->spread_left_share));
    if (result == NIMC_ALTERNATION_GAINS || (result != NIMC_ALTERNATION_COSTS_TRAFFIC && needs_no_gain)) {
        check->is_open = check->is_running = false;
        check->is_following = is_worth_following(policy, policy->spread_left_share);
        check->is_fresh = true;
        check->followed_s = check->computed_s = check->loaded_s = 0;
        check->interval_s = fmin(fmax(INTERVAL_FACTOR * check->interval_s, FIRST_INTERVAL_S), LONGEST_INTERVAL_S);
        check->due_s = seen->at_s + wait_s(seen, check->interval_s);
        policy->state = NIMC_STATE_HOLDING;
    } else {
        give_up(policy, seen, result != NIMC_ALTERNATION_NO_GAIN || !isnan(policy->spread_left_share));
    }
}

/* A gain can end at any time, as when another rank becomes the slow one. */
static void follow(struct nimc_policy *policy, const struct nimc_observation *seen, bool was_at_home)
{
    struct nimc_spread_check *check = &policy->spread_check;
    const double checked_share = nimc_alternation_gain(&check->alternation).left_share;

    check->is_following = is_worth_following(policy, checked_share);
    if (was_at_home)
        policy->spread_left_share = checked_share;
    if (!check->is_following || was_at_home || isnan(seen->computing_shares[NIMC_SAMPLED_HOME]))
        return;
    check->computed_s += seen->computing_shares[NIMC_SAMPLED_HOME] * seen->seconds;
    check->loaded_s += nimc_spread_total_load(policy, seen) * seen->seconds;
    if ((check->followed_s += seen->seconds) < FOLLOWED_S)
        return;

    const struct nimc_gain now = nimc_alternation_gain_in(&check->alternation, check->computed_s / check->followed_s,
                                                          check->loaded_s / check->followed_s);
    policy->spread_left_share = fmax(checked_share, fmin(now.left_share, 1));
    check->followed_s = check->computed_s = check->loaded_s = 0;

    const bool is_gone = now.speedup <= 1 + policy->facts.step->threshold && nimc_policy_is_auto(policy);
    if (check->is_fresh)
        check->belied_checks = is_gone ? check->belied_checks + 1 : 0;
    check->is_fresh = false;
    if (check->belied_checks == MOST_BELIED_CHECKS)
        give_up(policy, seen, true);
    else if (is_gone)
        check->due_s = fmin(check->due_s, seen->at_s + wait_s(seen, check->interval_s / DOUBT_FACTOR));
}

/* A check that is open judges the progress anew afterwards, since the job's balance has changed under it. */
static void wait_at_home(struct nimc_policy *policy, const struct nimc_observation *seen, struct nimc_window window)
{
    struct nimc_spread_check *check = &policy->spread_check;

    if (check->is_open && count_window(policy, seen, window) == NIMC_ALTERNATION_COSTS_TRAFFIC) {
        give_up(policy, seen, true);
        return;
    }
    if (check->is_open)
        nimc_alternation_forget_progress(&check->alternation);
    check->is_running = false;
    check->is_following = true;
    policy->spread_left_share = 1;
    if (nimc_imbalance_lasts(&check->imbalance))
        give_up(policy, seen, false);
    else
        send_home(policy, seen);
}

void nimc_spread_check_advance(struct nimc_policy *policy, const struct nimc_observation *seen, bool was_at_home)
{
    struct nimc_spread_check *check = &policy->spread_check;

    check->is_running = check->is_open;
    check->is_following = false;
    if (!is_telling(policy, seen)) {
        check->is_running = check->alternation.has_last = check->imbalance.favours_home = false;
        return;
    }

    const struct nimc_window window = nimc_spread_window_of(policy, seen, was_at_home);
    nimc_imbalance_add(&check->imbalance, &window, policy->facts.step->threshold);
    if (check->imbalance.favours_home) {
        wait_at_home(policy, seen, window);
        return;
    }
    if (!check->is_open) {
        if (seen->at_s < check->due_s) {
            follow(policy, seen, was_at_home);
            return;
        }
        policy->is_alert = true;
        open_check(policy);
    }

    const enum nimc_alternation_result result = count_window(policy, seen, window);
    if (result != NIMC_ALTERNATION_OPEN)
        conclude(policy, seen, result);
    else if (nimc_policy_is_auto(policy) && nimc_alternation_denies_gain(&check->alternation))
        conclude(policy, seen, NIMC_ALTERNATION_NO_GAIN);
    else if (!was_at_home && nimc_alternation_may_go_home(&check->alternation) &&
             fmod(round(seen->clock_s / nimc_observation_window_s(seen)), 2) == 1)
        send_home(policy, seen);
}

int nimc_spread_check_sampled_cpu(const struct nimc_spread_check *check, enum nimc_sampled thread)
{
    return check->is_running || check->is_following ? check->cpus[thread] : -1;
}
