#include "agent/loop.h"

#include <errno.h>
#include <time.h>

#include "agent/step_history.h"
#include "base/clock.h"
#include "node/steering.h"
#include "node/topology.h"
#include "policy/deferring.h"
#include "policy/explain.h"
#include "policy/spread_check.h"
#include "record/spool.h"

/* An interrupt is refused, then the RPS behind it; and a device's queues may be refused a few at a time. */
#define LAUNCH_TRIES 8

static void spool(struct nimc_loop *loop)
{
    const struct nimc_outcome *outcome = &loop->outcome;
    struct nimc_error err;

    if (outcome->job_id && outcome->mode != NIMC_MODE_OFF && nimc_spool_put(&loop->context->config, outcome, &err) < 0)
        nimc_notice_add(loop->notice, &err, true, "this step will not be in the job's record");
}

static void sum_up(struct nimc_loop *loop)
{
    const struct nimc_advice_case job = nimc_advice_case_of(&loop->policy.facts, NIMC_REASON_OFF);

    loop->outcome = loop->context->outcome;
    loop->outcome.ask_ranks = job.ask_ranks;
    loop->outcome.is_whole = job.is_whole;
    nimc_ledger_sum_up(&loop->ledger, &loop->outcome);
}

static void pass_on_remark(struct nimc_loop *loop)
{
    if (loop->apply.remark.text[0])
        nimc_notice_add(loop->notice, &loop->apply.remark, true, NULL);
    loop->apply.remark.text[0] = '\0';
}

/* The spool follows the ledger, so that a killed agent leaves an outcome too. */
static void enter(struct nimc_loop *loop)
{
    const struct nimc_plan *plan = &loop->policy.plan;
    const enum nimc_action action = loop->outcome.action;
    const bool is_first = loop->ledger.count == 0;

    if (!nimc_ledger_enter(&loop->ledger, loop->seen.at_s, nimc_apply_effect(&loop->apply, plan, &loop->seen.queues),
                           plan))
        return;
    sum_up(loop);
    if (is_first || loop->outcome.action != action)
        spool(loop);
}

static int decide_and_apply(struct nimc_loop *loop, struct nimc_error *err)
{
    int status = nimc_policy_decide(&loop->policy, &loop->seen, err);

    if (status == 0) {
        nimc_observations_write(&loop->saved, &loop->seen, &loop->policy);
        status = nimc_apply(&loop->apply, &loop->policy.plan, &loop->seen, err);
    }
    pass_on_remark(loop);
    return status;
}

/* The many queues of a NIC are read only if the launch may move them. */
static int observe_launch(struct nimc_loop *loop, struct nimc_error *err)
{
    const struct nimc_context *context = loop->context;
    const bool may_move = nimc_step_may_move_work(&context->step) &&
                          (context->step.mode != NIMC_MODE_AUTO || context->nic.path != NIMC_PATH_OFFLOAD ||
                           context->prediction.has_traffic);
    struct nimc_observation *seen = &loop->seen;

    if (nimc_observation_init(seen, err) < 0)
        return -1;
    seen->prediction = &context->prediction;
    while (nimc_nic_at(&context->nic, seen->device_count))
        seen->device_count++;
    for (int i = 0; may_move && i < nimc_nic_count_along(&context->nic); i++)
        if (nimc_steering_read_queues(NIMC_LIVE_ROOT, &context->config.drivers, &context->nic, i, &seen->queues, err) <
            0)
            return -1;
    return nimc_apply_lock(&loop->apply, &seen->queues, err);
}

static int launch(struct nimc_loop *loop, struct nimc_error *err)
{
    const struct nimc_context *context = loop->context;
    int status = 1;

    loop->policy.facts = (struct nimc_facts){.node = &context->node, .nic = &context->nic, .step = &context->step};
    loop->apply.target = nimc_context_target(context);
    loop->ledger = (struct nimc_ledger){.nic = &context->nic,
                                        .step = &context->step,
                                        .floor_bytes_per_s = context->config.traffic_floor_bytes_per_s,
                                        .profile = context->outcome.profile};
    if (context->config.observations_dir[0] &&
        nimc_observations_create(&loop->saved, &context->config, &context->outcome, &loop->policy.facts, err) < 0)
        nimc_notice_add(loop->notice, err, true, "the step's observations are not saved");
    if (observe_launch(loop, err) < 0)
        return -1;
    for (int i = 0; status > 0 && i < LAUNCH_TRIES; i++)
        status = decide_and_apply(loop, err);
    return status > 0 ? nimc_fail(err, "the kernel refuses to move the work of %s", context->nic.name) : status;
}

bool nimc_loop_launch(struct nimc_loop *loop)
{
    struct nimc_error err;

    loop->outcome = loop->context->outcome;
    if (!loop->context->is_stopped && launch(loop, &err) == 0) {
        enter(loop);
        nimc_status_start(&loop->status, (struct nimc_status_subject){loop->context, &loop->ledger, &loop->policy.plan,
                                                                      &loop->seen, &loop->measure.senders});
        return true;
    }
    if (!loop->context->is_stopped) {
        (void)nimc_apply_end(&loop->apply, NULL);
        loop->outcome.reason = NIMC_REASON_FAILED;
        if (loop->policy.plan.task_cpus)
            loop->outcome.predicted = loop->outcome.predicted_after = loop->policy.plan.predicted;
        nimc_notice_add(loop->notice, &err, true, "the job runs unchanged");
        loop->notice->blames_node = err.cause != ESRCH; /* a task that was killed at its birth */
    }
    spool(loop);
    return false;
}

void nimc_loop_start(struct nimc_loop *loop)
{
    const struct nimc_context *context = loop->context;

    nimc_measure_start(&loop->measure, &context->config, &context->node, &context->nic, loop->apply.target.scope);
    nimc_statistics_start(&loop->statistics, context);
}

static void account(struct nimc_loop *loop)
{
    /* What has ended with a stop is entered with the stop's reason, once the policy has seen it. */
    if (loop->seen.stop_reason == NIMC_REASON_OFF)
        enter(loop);
    nimc_ledger_add(&loop->ledger, &loop->seen, &loop->policy, loop->context->request.step_nodes > 1 ? time(NULL) : 0);
    nimc_status_add(&loop->status, &loop->seen, loop->ledger.latest);
}

bool nimc_loop_wait(struct nimc_loop *loop, int fd)
{
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN}, {.fd = loop->measure.wake_fd, .events = POLLIN}};

    return nimc_status_socket_wait(&loop->status.socket, fds, loop->measure.due_ns) >= 0 && !fds[0].revents;
}

void nimc_loop_turn(struct nimc_loop *loop, enum nimc_reason stop_reason)
{
    const struct nimc_spread_check *check = &loop->policy.spread_check;
    struct nimc_observation *seen = &loop->seen;
    struct nimc_error err;

    nimc_measure_observe(&loop->measure, loop->policy.is_alert, seen);
    nimc_extras_add(&loop->extras, loop->context, seen);
    seen->stop_reason = stop_reason;
    nimc_apply_report(&loop->apply, seen);
    account(loop);
    nimc_statistics_add(&loop->statistics, &loop->measure.activity, seen);
    if (decide_and_apply(loop, &err) < 0 && loop->policy.plan.reason != NIMC_REASON_FAILED) {
        nimc_notice_add(loop->notice, &err, true, "the job went on without nimc");
        seen->stop_reason = NIMC_REASON_FAILED;
        (void)decide_and_apply(loop, NULL);
    }
    enter(loop);
    if (check->is_running)
        nimc_measure_window(&loop->measure, seen);
    for (enum nimc_sampled thread = 0; thread < NIMC_SAMPLED_COUNT; thread++)
        nimc_measure_progress(&loop->measure, thread, nimc_spread_check_sampled_cpu(check, thread),
                              check->is_running && thread == NIMC_SAMPLED_HOME, seen);
    /* The kernel would not tell of what a step with a rate sends. */
    if (!loop->policy.is_alert && loop->context->step.rate_bytes_per_s <= 0)
        nimc_measure_sleep(&loop->measure, seen);
}

void nimc_loop_end(struct nimc_loop *loop)
{
    const struct nimc_context *context = loop->context;
    struct nimc_error err;

    nimc_status_socket_close(&loop->status.socket);
    nimc_measure_observe_end(&loop->measure, &loop->seen);
    account(loop);
    nimc_extras_clear(&loop->extras);
    nimc_measure_clear(&loop->measure);

    const bool is_undone = nimc_apply_end(&loop->apply, &err) == 0;
    if (!is_undone) {
        nimc_notice_add(loop->notice, &err, true, "\"nimc restore\" will try again");
        loop->notice->blames_node = true;
    }
    pass_on_remark(loop);
    loop->ledger.has_ended = true;
    loop->ledger.was_overridden = loop->apply.overridden > 0;
    sum_up(loop);
    loop->outcome.has_failed = !is_undone;
    nimc_statistics_end(&loop->statistics, &loop->outcome);
    spool(loop);
    if (!loop->outcome.is_shell)
        nimc_step_history_keep(&(struct nimc_history_place){&context->config, &context->request},
                               &loop->outcome.profile, loop->notice);
    if (!loop->outcome.is_shell && nimc_deferring_was_futile(&loop->policy, &loop->seen))
        nimc_step_history_keep_uncapped(&(struct nimc_history_place){&context->config, &context->request},
                                        context->outcome.profile.launch, loop->notice);
}

void nimc_loop_clear(struct nimc_loop *loop)
{
    nimc_observations_close(&loop->saved);
    nimc_policy_clear(&loop->policy);
    nimc_observation_clear(&loop->seen);
}
