#include "agent/context.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "agent/launch_probe.h"
#include "agent/sharing.h"
#include "agent/step_history.h"
#include "base/program.h"
#include "base/text.h"
#include "estimate/past_runs.h"
#include "ipc/environment.h"
#include "ipc/preload.h"
#include "node/affinity.h"
#include "node/topology.h"
#include "record/draw.h"
#include "record/profile_text.h"
#include "record/topology_cache.h"

/* On a node that is taken for the job's own, everybody's threads count as work: Slurm may yet start another job there,
 * by suspending this one. */
struct nimc_target nimc_context_target(const struct nimc_context *context)
{
    return (struct nimc_target){
        .state_dir = context->config.state_dir,
        .nic = &context->nic,
        .step = &context->step,
        .tasks = context->tasks,
        .holder = context->holder,
        .scope = {context->request.uid, context->holder.pid, context->step.owns_node},
        .ports = context->allocation.ports,
        .node = context->request.node,
        .step_id = context->request.step_id,
        .node_count = context->request.is_script ? 1 : (int)fmin(context->request.step_nodes, INT_MAX),
        .has_own_rate = context->request.rate_bytes_per_s > 0,
        .least_rate_bytes_per_s = context->config.min_rate_bytes_per_s,
    };
}

/* What a person wrote is the same on every node; what failed by itself may not be. */
static void stop(struct nimc_context *context, enum nimc_reason reason, const struct nimc_error *fault,
                 struct nimc_notice *notice)
{
    context->is_stopped = true;
    context->outcome.reason = reason;
    if (fault)
        nimc_notice_add(notice, fault, !fault->bad_input, "the job runs unchanged");
}

static void settle_mode(struct nimc_context *context)
{
    const struct nimc_request *request = &context->request;

    context->outcome.mode =
        request->mode == NIMC_MODE_UNSET ? context->config.default_mode : (enum nimc_mode)request->mode;
}

/* "nimc run" leaves nothing behind. */
static int read_topology(struct nimc_context *context, struct nimc_error *err)
{
    return context->request.job_id ? nimc_topology_read_cached(context->config.state_dir, &context->node, err)
                                   : nimc_topology_read(NIMC_LIVE_ROOT, &context->node, err);
}

static int configure(struct nimc_context *context, const struct nimc_config_source *source, hwloc_bitmap_t step_cpus,
                     struct nimc_error *err)
{
    struct nimc_config_source in_partition = *source;
    int status = nimc_config_load(&context->config, source, err);

    settle_mode(context);
    if (status < 0 || (context->outcome.mode == NIMC_MODE_OFF && !context->config.has_partitions))
        return status;
    if (read_topology(context, err) < 0 || nimc_step_init(&context->step, (int)context->request.task_count, err) < 0 ||
        nimc_allocation_resolve(&context->config, &context->request, &context->node, &context->step, step_cpus,
                                &context->allocation, err) < 0)
        return -1;
    if (context->config.has_partitions && context->allocation.partition[0]) {
        in_partition.partition = context->allocation.partition;
        status = nimc_config_load(&context->config, &in_partition, err);
        settle_mode(context);
    }
    return status;
}

static enum nimc_depth depth_for(enum nimc_mode mode, bool expects_traffic)
{
    if (mode == NIMC_MODE_OBSERVE)
        return NIMC_DEPTH_PROBE;
    return expects_traffic ? NIMC_DEPTH_INTERRUPTS : NIMC_DEPTH_COUNTERS;
}

static bool find_history(struct nimc_context *context, struct nimc_profile *history, struct nimc_notice *notice)
{
    const struct nimc_request *request = &context->request;

    if (!request->job_id || !request->program[0])
        return false;
    nimc_profile_name(&context->outcome.profile, request->program, request->variant, request->shape_nodes,
                      request->shape_tasks,
                      request->threads > request->cpus_per_task ? request->threads : request->cpus_per_task);
    return nimc_step_history_find(&(struct nimc_history_place){&context->config, request},
                                  context->outcome.profile.launch, history, notice);
}

static void probe(struct nimc_context *context, hwloc_const_bitmap_t step_cpus, struct nimc_notice *notice)
{
    struct nimc_prediction *prediction = &context->prediction;
    struct nimc_profile history;
    struct nimc_error note;
    bool has_history = find_history(context, &history, notice);

    /* The agent too stays off other jobs' cores. */
    (void)nimc_affinity_set(0, context->step.job_cpus);
    if (context->request.window_ms > 0)
        context->config.probe_window_ms = context->request.window_ms;

    int status = nimc_launch_probe(&context->config, &context->node, step_cpus,
                                   depth_for(context->outcome.mode, has_history), &context->nic, prediction, &note);
    if (status < 0)
        stop(context, NIMC_REASON_NO_DEVICE, &note, notice);
    else if (status > 0)
        nimc_notice_add(notice, &note, false, NULL);
    if (status >= 0 && nimc_sharing_load(&context->config, &context->node, &context->nic, prediction, &note) < 0)
        nimc_notice_add(notice, &note, false, "memory is left out of the plan");
    context->outcome.profile.at_launch = prediction->has_traffic;
    context->step.cannot_wait = nimc_step_history_is_uncapped(
        &(struct nimc_history_place){&context->config, &context->request}, context->outcome.profile.launch);
    if (status >= 0 && has_history) {
        context->step.sent_bytes_per_s = context->step.cannot_wait ? NAN : history.burst_tx_bytes_per_s;
        context->step.lasting_slowdown = nimc_past_runs_assured(&history, prediction);
        context->step.spread_left_share = nimc_past_runs_spread_left_share(&history);
        nimc_step_history_predict(&(struct nimc_history_place){&context->config, &context->request}, &history,
                                  &context->nic, prediction);
    }
    context->outcome.cores = nimc_node_count_cores(&context->node, step_cpus);
    context->outcome.source = prediction->source;
    nimc_text_copy(context->outcome.device, sizeof(context->outcome.device), context->nic.name);
}

/* Root in a user namespace that the node's network does not belong to. */
static bool is_confined(void)
{
    const int network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    const int owner = network < 0 ? -1 : ioctl(network, NS_GET_USERNS);
    const bool is_outside = network >= 0 && owner < 0 && errno == EPERM;

    if (owner >= 0)
        close(owner);
    if (network >= 0)
        close(network);
    return is_outside;
}

void nimc_context_prepare(struct nimc_context *context, const struct nimc_config_source *source,
                          struct nimc_notice *notice)
{
    const struct nimc_request *request = &context->request;
    struct nimc_outcome *outcome = &context->outcome;
    const bool has_asked = nimc_request_has_options(request);
    hwloc_bitmap_t step_cpus = hwloc_bitmap_alloc();
    struct nimc_error err;

    *outcome = NIMC_OUTCOME_NONE;
    outcome->job_id = request->job_id;
    outcome->step_id = request->step_id;
    outcome->step_nodes = request->step_nodes;
    outcome->job_nodes = request->job_nodes;
    outcome->started_at = time(NULL);
    outcome->is_shell = request->is_script;
    nimc_text_copy(outcome->node, sizeof(outcome->node), request->node);
    nimc_text_copy(outcome->app, sizeof(outcome->app),
                   request->is_script || !request->program[0] ? request->app : request->program);

    if ((step_cpus ? configure(context, source, step_cpus, &err) : nimc_fail_memory(&err)) < 0) {
        /* A step that asked for nothing, and gets nothing by default, has nothing to be told. */
        stop(context, NIMC_REASON_FAILED, outcome->mode == NIMC_MODE_OFF ? NULL : &err, notice);
        notice->blames_node = notice->is_local;
    } else if (outcome->mode == NIMC_MODE_OFF) {
        stop(context, NIMC_REASON_OFF, NULL, notice);
        /* The site has a default, but not for this partition. */
        if (nimc_request_needs_mode(request)) {
            (void)nimc_refuse(&err, NIMC_REQUEST_NEEDS_MODE_TEXT);
            nimc_notice_add(notice, &err, false, NULL);
        }
    } else if (!(context->config.modes & (1U << outcome->mode))) {
        (void)nimc_refuse(&err, "the site does not allow --nimc=%s %s%s", nimc_mode_name(outcome->mode),
                          context->allocation.partition[0] ? "in partition " : "here", context->allocation.partition);
        stop(context, NIMC_REASON_NOT_ALLOWED, has_asked ? &err : NULL, notice);
    } else if (request->job_id && is_confined()) {
        (void)nimc_refuse(
            &err, "this site runs jobs in a user namespace (CLONE_NEWUSER), where nimc can neither measure nor act");
        stop(context, NIMC_REASON_NOT_ALLOWED, has_asked ? &err : NULL, notice);
    } else {
        probe(context, step_cpus, notice);
    }
    hwloc_bitmap_free(step_cpus);
}

static int read_masks(struct nimc_context *context, struct nimc_error *err)
{
    struct nimc_step *step = &context->step;

    for (int i = 0; i < step->task_count; i++) {
        if (nimc_affinity_get(context->tasks[i], step->task_cpus[i]) < 0)
            return nimc_fail_errno(err, "cannot read the mask of task %d", i);
        if (!hwloc_bitmap_intersects(step->task_cpus[i], step->job_cpus))
            return nimc_fail(err, "task %d is bound outside the cores that Slurm says the job has", i);
    }
    /* The kernel knows best how far the step's cpuset reaches: ask for all, and see what is granted. */
    if (nimc_affinity_set(context->tasks[0], step->job_cpus) < 0 ||
        nimc_affinity_get(context->tasks[0], step->reach_cpus) < 0)
        hwloc_bitmap_zero(step->reach_cpus);
    return nimc_affinity_set(context->tasks[0], step->task_cpus[0]) < 0 ? nimc_fail_errno(err, "cannot bind task 0")
                                                                        : 0;
}

/* Decide how far the tasks' masks can be believed. */
static void judge_ranks(const struct nimc_context *context, struct nimc_step *step)
{
    const struct nimc_request *request = &context->request;
    bool may_be_threaded = step->task_count == 1 && !request->declares_threads &&
                           nimc_node_count_cores(&context->node, step->task_cpus[0]) > 1;

    step->cpus_per_task = request->cpus_per_task > 0 ? (int)request->cpus_per_task : 1;
    step->threads_per_task = (int)request->threads;
    if (request->is_script) {
        bool is_one_threaded_task = request->script_ranks <= 1 && (step->cpus_per_task > 1 || request->threads > 1);

        step->ranks_per_task = request->script_ranks > 0 ? (int)request->script_ranks : 1;
        step->ranks = is_one_threaded_task && step->may_shrink ? NIMC_RANKS_PRESUMED : NIMC_RANKS_HIDDEN;
    } else if (nimc_program_is_launcher(request->app) || (may_be_threaded && !step->may_shrink)) {
        step->ranks = NIMC_RANKS_HIDDEN;
    } else if (may_be_threaded) {
        step->ranks = NIMC_RANKS_PRESUMED;
        step->cpus_per_task = hwloc_bitmap_weight(step->task_cpus[0]);
    }
}

/* Other steps run where they are bound, even while they sleep. */
static void find_other_work(const struct nimc_context *context, struct nimc_step *step)
{
    hwloc_bitmap_t mask = hwloc_bitmap_alloc();
    struct nimc_threads threads;

    if (mask && nimc_threads_scan(nimc_context_target(context).scope, &threads, NULL) == 0) {
        for (const struct nimc_thread *thread = threads.items; thread < threads.items + threads.count; thread++) {
            if (thread->is_own || !thread->is_in_a_step || nimc_affinity_get(thread->tid, mask) < 0)
                continue;
            if (!hwloc_bitmap_isincluded(step->job_cpus, mask))
                hwloc_bitmap_or(step->busy_cpus, step->busy_cpus, mask);
            else if (thread->is_runnable)
                hwloc_bitmap_set(step->busy_cpus, (unsigned)thread->cpu);
        }
        nimc_threads_clear(&threads);
    }
    hwloc_bitmap_free(mask);
}

void nimc_context_complete(struct nimc_context *context, struct nimc_notice *notice)
{
    const struct nimc_request *request = &context->request;
    struct nimc_step *step = &context->step;
    struct nimc_error err;

    if (context->is_stopped)
        return;
    if (context->outcome.mode == NIMC_MODE_AUTO)
        context->outcome.group = nimc_group_draw(request->job_id, context->config.control_share);
    step->is_control = context->outcome.group == NIMC_GROUP_CONTROL;
    step->mode = step->is_control ? NIMC_MODE_OBSERVE : context->outcome.mode;
    step->rate_bytes_per_s = request->rate_bytes_per_s;
    nimc_step_apply_config(step, &context->config, request->shrink);
    step->may_steer = geteuid() == 0;
    step->node_count = (int)fmin(request->job_nodes, INT_MAX);
    step->is_pinned = request->is_pinned;
    step->places_threads = request->places_threads;
    step->binds_memory = request->binds_memory;
    if (read_masks(context, &err) < 0) {
        stop(context, NIMC_REASON_FAILED, &err, notice);
        return;
    }
    judge_ranks(context, step);
    if (request->job_id && !request->is_script && nimc_step_may_move_work(step))
        find_other_work(context, step);
    if (context->node.sharing.numa_count > 0)
        step->barred_numa =
            request->is_contained || nimc_preload_stops_at(request->app) || nimc_task_env_check_library(NULL) < 0
                ? UINT64_MAX
                : nimc_sharing_find_barred(context->tasks[0]);
}

void nimc_context_clear(struct nimc_context *context)
{
    free(context->tasks);
    nimc_step_clear(&context->step);
    free(context->prediction.cpus);
    nimc_nic_clear(&context->nic);
    nimc_node_clear(&context->node);
}
