#include "agent/serve.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/loop.h"
#include "base/clock.h"
#include "base/switch.h"
#include "base/text.h"
#include "base/units.h"
#include "ipc/environment.h"
#include "ipc/preload.h"
#include "policy/explain.h"
#include "record/spool.h"
#include "record/waiter_start.h"

#define REQUEST_DEADLINE_MS 5000
#define WAITER_START_S 0.5 /* in which the first may not have its lock yet */
#define MOST_SPEAKING_NODES 32
#define SWITCH_PERIOD_MS 1000 /* at the most: the cluster's switch may lie on a file server */

struct server {
    struct nimc_channel *channel;
    struct nimc_config_source source;
    struct nimc_context context;
    struct nimc_notice notice;
    struct nimc_loop loop;
    struct nimc_helper waiter;
    int spool; /* from nimc_spool_hold() */
};

/* The user hears from the step's first node, and from another only what happened there alone. */
static void say(struct server *server, bool is_local, const char *text)
{
    (void)nimc_channel_send(server->channel, NULL, "%s %s",
                            is_local || server->context.request.is_first_node ? "say" : "log", text);
}

static void tell_fault(struct server *server)
{
    struct nimc_notice *notice = &server->notice;

    if (notice->blames_node && notice->fault.text[0])
        (void)nimc_channel_send(server->channel, NULL, "failed %s", notice->fault.text);
    if (notice->fault.text[0])
        say(server, notice->is_local, notice->fault.text);
    notice->fault.text[0] = '\0';
}

static void explain(struct server *server, const char *text)
{
    const struct nimc_request *request = &server->context.request;
    char step[NIMC_STEP_NAME_SIZE];

    if (request->explain && request->job_id)
        (void)nimc_channel_send(server->channel, NULL, "say %s%s [step %u.%s]", text,
                                request->step_nodes > MOST_SPEAKING_NODES
                                    ? " For the worst node, see nimc status -j or nimc report -j."
                                    : "",
                                request->job_id, nimc_step_name(request->step_id, step));
    else
        say(server, true, text);
}

/* A user who wants explanations hears from each node that is slowed, so from the worst, unless they are too many. */
static bool speaks(const struct server *server, double slowdown)
{
    const struct nimc_context *context = &server->context;

    return context->request.is_first_node ||
           (context->request.explain && context->request.step_nodes <= MOST_SPEAKING_NODES &&
            slowdown > 1 + context->step.threshold);
}

static void tell_plan(struct server *server)
{
    const struct nimc_policy *policy = &server->loop.policy;
    char text[NIMC_EXPLANATION_SIZE];

    if (speaks(server, policy->plan.predicted))
        explain(server, nimc_explain(&policy->facts, &policy->plan, text));
}

/* What goes on record, where that is news: to a user who wants explanations, or whose action did not hold. */
static void tell_outcome(struct server *server, enum nimc_action first_action, bool has_told)
{
    const struct nimc_outcome *outcome = &server->loop.outcome;
    const struct nimc_plan *plan = &server->loop.policy.plan;
    const double slowdown = fmax(outcome->observed, outcome->account.without);
    const bool was_taken_back = nimc_reason_takes_back(outcome->reason);
    const bool falls_short = (outcome->mode == NIMC_MODE_RESERVE || outcome->mode == NIMC_MODE_SPREAD) &&
                             (was_taken_back || (outcome->action == NIMC_ACTION_NONE && !has_told &&
                                                 outcome->reason != NIMC_REASON_HARMLESS));
    const bool was_slowed = server->context.request.explain && slowdown > 1 + server->context.step.threshold;
    const bool is_news = server->context.request.explain && (outcome->action != first_action || was_taken_back);
    char text[NIMC_EXPLANATION_SIZE];

    /* A node that only receives has nothing to pace. */
    if (outcome->is_shell || server->notice.fault.text[0] || outcome->reason == NIMC_REASON_UNPACED ||
        !(falls_short || is_news || was_slowed))
        return;
    if (plan->action == outcome->action && plan->reason == outcome->reason && !was_taken_back && !was_slowed)
        tell_plan(server);
    else if (was_taken_back || speaks(server, slowdown))
        explain(server, nimc_explain_outcome(outcome, text));
}

static int receive_tasks(struct nimc_channel *channel, struct nimc_context *context, struct nimc_error *err)
{
    const char *line;

    context->tasks = calloc(context->request.task_count, sizeof(*context->tasks));
    if (!context->tasks)
        return nimc_fail_memory(err);
    /* Slurm may take any time to fork them; if it gives up, the channel closes. */
    for (uint32_t i = 0; (line = nimc_channel_receive(channel, NIMC_NO_DEADLINE, err)); i++) {
        const char *number = nimc_text_after(line, "task ");
        uint64_t pid;

        if (i == context->request.task_count && strcmp(line, "plan") == 0)
            return 0;
        if (i == context->request.task_count || !number || nimc_count_parse(number, 1, INT_MAX, &pid, NULL) < 0)
            return nimc_fail(err, "the step ended before all of its tasks were there");
        context->tasks[i] = (pid_t)pid;
    }
    return -1;
}

static struct nimc_task_env task_env_of(const struct nimc_loop *loop)
{
    const struct nimc_plan *plan = &loop->policy.plan;
    const struct nimc_request *request = &loop->context->request;
    struct nimc_task_env env = {0};
    char cpus[NIMC_CPUS_TEXT_SIZE];

    nimc_text_copy(env.action, sizeof(env.action), nimc_action_name(plan->action));
    nimc_text_copy(env.reserved_cpus, sizeof(env.reserved_cpus), nimc_cpus_format(plan->reserved_cpus, cpus));
    if (plan->rate_bytes_per_s > 0)
        nimc_text_format(env.rate_bytes_per_s, sizeof(env.rate_bytes_per_s), "%.0f", plan->rate_bytes_per_s);
    if (!nimc_preload_stops_at(request->app))
        nimc_text_copy(env.limit_file, sizeof(env.limit_file), loop->apply.throttling.pacing.path);
    nimc_numa_format(plan->placement.buffers, env.buffer_numa);
    if (plan->shrunk_task >= 0) {
        env.shrunk_task = (uint32_t)plan->shrunk_task;
        env.shrunk_cpus = (uint32_t)plan->shrunk_cpus;
        /* A count that the script did not have would reach all that it starts, on any node. */
        env.shrunk_threads = request->is_script && !request->threads ? 0 : (uint32_t)plan->shrunk_threads;
    }
    return env;
}

/* After the launch, which its start would disturb; and after the step, in case it has been killed. */
static void start_waiter(struct server *server)
{
    const struct nimc_context *context = &server->context;
    struct nimc_error err;

    if (server->spool >= 0 && !context->request.has_extern_step &&
        nimc_waiter_start(&context->config, &server->source, context->request.node, &server->waiter, &err) < 0)
        (void)nimc_channel_send(server->channel, NULL, "log %s; the job's record waits for a later step", err.text);
}

static bool tell_ready(struct server *server)
{
    const bool is_heard = nimc_channel_send(server->channel, NULL, "ready") == 0;

    start_waiter(server);
    return is_heard;
}

/* Returns whether the step has ended. If not, nimc has been switched off. */
static bool run_until_end(struct server *server)
{
    int64_t switch_ns = nimc_clock_after_ms(SWITCH_PERIOD_MS);
    struct nimc_error why;
    bool is_off = false;

    while (!is_off && nimc_loop_wait(&server->loop, server->channel->fd)) {
        (void)nimc_helper_wait(&server->waiter, 0);
        if (server->context.request.job_id && nimc_clock_ns() >= switch_ns) {
            is_off = nimc_switch_any_is_off(&server->source, &why);
            switch_ns = nimc_clock_after_ms(SWITCH_PERIOD_MS);
        } else if (server->context.request.job_id && server->loop.policy.plan.action != NIMC_ACTION_NONE) {
            /* nimc off ends the leases itself, and the step should not take that for somebody else's doing. */
            is_off = nimc_switch_is_off(NIMC_SWITCH_NODE, &server->source, &why);
        }
        if (is_off && server->loop.policy.plan.action != NIMC_ACTION_NONE)
            nimc_notice_add(&server->notice, &why, !nimc_switch_is_off(NIMC_SWITCH_CLUSTER, &server->source, NULL),
                            "its changes were undone");
        nimc_loop_turn(&server->loop, is_off ? NIMC_REASON_SWITCHED_OFF : NIMC_REASON_OFF);
    }
    if (!is_off)
        (void)nimc_channel_receive(server->channel, nimc_clock_ns(), NULL);
    return !is_off;
}

static void see_through(struct server *server)
{
    struct nimc_loop *loop = &server->loop;
    const struct nimc_request *request = &server->context.request;
    const struct nimc_task_env env = task_env_of(loop);
    const enum nimc_action first_action = loop->policy.plan.action;
    /* A script's own plan may never matter: the steps that it starts have theirs. */
    const bool has_told =
        request->explain || (!request->is_script && nimc_falls_short(&loop->policy.facts, &loop->policy.plan));

    if (has_told)
        tell_plan(server);

    const bool is_heard = nimc_task_env_send(server->channel, &env, NULL) == 0 && tell_ready(server);
    nimc_loop_start(loop);

    const bool has_ended = !is_heard || run_until_end(server);
    nimc_loop_end(loop);
    if (has_ended)
        tell_outcome(server, first_action, has_told);
    else
        (void)nimc_channel_receive(server->channel, NIMC_NO_DEADLINE, NULL);
    if (loop->outcome.action != NIMC_ACTION_NONE)
        (void)nimc_channel_send(server->channel, NULL, "acted");
}

static int serve(struct server *server, pid_t holder, struct nimc_error *err)
{
    struct nimc_channel *channel = server->channel;
    struct nimc_context *context = &server->context;
    const int64_t began_ns = nimc_clock_ns();

    if (nimc_request_receive(channel, nimc_clock_after_ms(REQUEST_DEADLINE_MS), &context->request, err) < 0)
        return -1;
    context->holder = nimc_holder_of(holder, context->request.job_id);
    server->source.is_for_slurm = context->request.job_id != 0;
    (void)nimc_config_load(&context->config, &server->source, NULL);
    (void)nimc_channel_send(channel, NULL, "patience %.0f", context->config.patience_ms);
    nimc_context_prepare(context, &server->source, &server->notice);
    if (receive_tasks(channel, context, err) < 0)
        return -1;
    nimc_context_complete(context, &server->notice);
    if (!context->is_stopped && context->step.may_steer && context->step.mode != NIMC_MODE_OBSERVE)
        nimc_holder_lock(&context->holder, context->config.state_dir);

    const bool is_launched = nimc_loop_launch(&server->loop);
    const bool has_complained = server->notice.fault.text[0];
    if (context->request.job_id)
        server->spool = nimc_spool_hold(&context->config, context->request.job_id, context->request.node,
                                        context->request.job_node_list);
    tell_fault(server);
    if (is_launched)
        see_through(server);
    else if (tell_ready(server))
        (void)nimc_channel_receive(channel, NIMC_NO_DEADLINE, NULL);
    if (has_complained && server->notice.fault.text[0])
        (void)nimc_channel_send(channel, NULL, "log %s", server->notice.fault.text);
    else
        tell_fault(server);
    if (nimc_clock_seconds_since(began_ns) > WAITER_START_S)
        start_waiter(server);
    return 0;
}

int nimc_serve_step(struct nimc_channel *channel, pid_t holder, struct nimc_config_source source,
                    struct nimc_error *err)
{
    struct server *server = calloc(1, sizeof(*server));

    if (!server)
        return nimc_fail_memory(err);
    server->channel = channel;
    server->spool = -1;
    server->waiter = (struct nimc_helper){.reaped = true, .channel.fd = -1};
    server->source = source;
    server->loop.context = &server->context;
    server->loop.notice = &server->notice;

    int status = serve(server, holder, err);
    if (server->spool >= 0)
        close(server->spool);
    (void)nimc_channel_send(channel, NULL, "done");
    nimc_loop_clear(&server->loop);
    nimc_context_clear(&server->context);
    free(server);
    return status;
}
