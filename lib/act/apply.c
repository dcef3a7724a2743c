#include "act/apply.h"

#include <errno.h>
#include <string.h>

#include "act/affinity_check.h"
#include "act/irqbalance.h"
#include "act/masks.h"
#include "act/reserve.h"
#include "base/clock.h"
#include "node/topology.h"

#define READ_PERIOD_MS 5000 /* of the journal, while no traffic arrives */
#define READ_CPU_SHARE 0.0005

static bool may_write(const struct nimc_apply *apply)
{
    return apply->target.step->may_steer && apply->target.step->mode != NIMC_MODE_OBSERVE;
}

static int lock(struct nimc_apply *apply, struct nimc_error *err)
{
    if (!apply->is_locked && may_write(apply) && nimc_journal_open(&apply->journal, apply->target.state_dir, err) < 0)
        return -1;
    apply->is_locked = may_write(apply);
    return 0;
}

static void unlock(struct nimc_apply *apply)
{
    if (apply->is_locked) {
        apply->overridden += apply->journal.lost;
        nimc_rotation_load(&apply->rotation, &apply->journal, apply->target.state_dir, apply->target.holder.pid);
        nimc_journal_close(&apply->journal);
    }
    apply->is_locked = false;
}

int nimc_apply_lock(struct nimc_apply *apply, struct nimc_queues *queues, struct nimc_error *err)
{
    if (lock(apply, err) < 0)
        return -1;
    /* What the dead had left is not this step's to tell of. */
    apply->journal.lost = 0;
    nimc_reserve_read(nimc_journal_leases(&apply->journal), apply->target.holder.pid, queues);
    return 0;
}

static int count_held(const struct nimc_queues *queues)
{
    int count = 0;

    NIMC_QUEUES_FOREACH(queue, queues)
        count += queue->is_held;
    return count;
}

static bool has_seen_irqbalance(const struct nimc_kthreads *threads)
{
    for (size_t i = 0; i < threads->count; i++)
        if (strcmp(threads->items[i].name, "irqbalance") == 0)
            return true;
    return false;
}

static void hold_interrupts(struct nimc_apply *apply, const struct nimc_queues *queues)
{
    struct nimc_error err;
    char path[PATH_MAX];
    const bool has_socket = nimc_irqbalance_find(NIMC_LIVE_ROOT, path);
    const bool is_new = has_socket && strcmp(path, apply->banned_socket) != 0;

    if (!(has_socket ? is_new || apply->is_ban_refused : has_seen_irqbalance(&apply->kthreads)) ||
        lock(apply, NULL) < 0)
        return;
    if (is_new) {
        const int status = nimc_affinity_check_irqbalance(&apply->journal, NIMC_LIVE_ROOT, path, queues, &err);

        apply->is_ban_refused = status != 0;
        if (status >= 0 || err.cause != EAGAIN)
            memcpy(apply->banned_socket, path, sizeof(path));
    }
    /* Also after a ban: a round may have come between the move and now. */
    (void)nimc_affinity_check_interrupts(&apply->journal);
}

static bool has_strayed(const struct nimc_observation *seen, int index)
{
    for (size_t i = 0; i < seen->load_count; i++)
        if (seen->loads[i].queue == index &&
            !hwloc_bitmap_isset(seen->queues.items[index].moved_cpus, (unsigned)seen->loads[i].cpu))
            return true;
    return false;
}

/* What a move needs afterwards, and would have held up the launch: the driver's threads, and peace from irqbalance. */
static void maintain_reservation(struct nimc_apply *apply, const struct nimc_observation *seen)
{
    bool has_irqs = false, has_cores = false, wants_threads = false;

    for (int i = 0; i < seen->queues.count; i++) {
        const struct nimc_queue *queue = &seen->queues.items[i];

        has_irqs |= queue->is_held && queue->kind == NIMC_QUEUE_IRQ;
        has_cores |= queue->is_held && !queue->is_spread;
        wants_threads |= queue->is_held && nimc_queue_has_threads(queue) &&
                         (apply->has_moved || (has_strayed(seen, i) && nimc_clock_ns() >= apply->kthreads.due_ns));
    }
    /* The first scan also finds an irqbalance that has no socket. */
    if ((wants_threads || (has_irqs && apply->kthreads.scans == 0)) &&
        nimc_kthreads_scan(NIMC_LIVE_ROOT, &apply->kthreads, NULL) == 0) {
        NIMC_QUEUES_FOREACH(queue, &seen->queues)
            if (queue->is_held && nimc_queue_has_threads(queue) && lock(apply, &apply->remark) == 0)
                (void)nimc_affinity_check_threads(&apply->journal, NIMC_LIVE_ROOT,
                                                  nimc_nic_at(apply->target.nic, queue->device), queue,
                                                  &apply->kthreads, apply->target.step->owns_node, &apply->remark);
    }
    if (apply->has_moved)
        apply->banned_socket[0] = '\0';
    apply->has_moved = false;
    if (has_irqs || has_cores)
        hold_interrupts(apply, &seen->queues);
    unlock(apply);
}

void nimc_apply_report(struct nimc_apply *apply, struct nimc_observation *seen)
{
    const int64_t began_ns = nimc_clock_ns();
    const bool has_traffic = nimc_observation_has_traffic(seen);
    const int held = count_held(&seen->queues);

    (void)nimc_throttling_maintain(&apply->throttling, &apply->target, seen, &apply->remark);
    if (seen->queues.count == 0 || (!apply->has_moved && !apply->rotation.is_stale && began_ns < apply->read_due_ns &&
                                    !(has_traffic && seen->meter == NIMC_METER_NONE)))
        return;

    json_t *leases = nimc_journal_peek(apply->target.state_dir);
    if (leases)
        nimc_reserve_read(leases, apply->target.holder.pid, &seen->queues);
    json_decref(leases);
    apply->read_due_ns = nimc_clock_after_ms(
        has_traffic ? fmin(nimc_clock_seconds_since(began_ns) * 1e3 / READ_CPU_SHARE, READ_PERIOD_MS) : READ_PERIOD_MS);
    /* Another step may be half way through moving a queue that both hold. */
    if ((held > count_held(&seen->queues) || apply->rotation.is_stale) && lock(apply, NULL) == 0) {
        nimc_reserve_read(nimc_journal_leases(&apply->journal), apply->target.holder.pid, &seen->queues);
        unlock(apply);
    }
    /* "nimc restore --all" has ended the lease, and whoever ran that wants the node left alone. */
    if (held > 0 && count_held(&seen->queues) == 0)
        seen->stop_reason = NIMC_REASON_OVERRIDDEN;
    else if (held > 0)
        maintain_reservation(apply, seen);
    apply->has_moved = false;
}

static bool do_queues_match(const struct nimc_plan *plan, const struct nimc_queues *queues)
{
    for (int i = 0; i < queues->count; i++)
        if (!nimc_plan_matches(plan, queues, i))
            return false;
    return true;
}

/* Returns how many queues were refused, or -1. */
static int move_queues(struct nimc_apply *apply, const struct nimc_plan *plan, struct nimc_queues *queues,
                       struct nimc_error *err)
{
    if (do_queues_match(plan, queues))
        return 0;
    apply->has_moved = true;
    if (lock(apply, err) < 0)
        return -1;
    /* "nimc restore --all" has come since the last report. The next will say so. */
    if (count_held(queues) > 0 && !nimc_journal_is_held(nimc_journal_find(&apply->journal, NIMC_RESERVE_LEASE), ""))
        return 0;
    return nimc_reserve_set(&apply->journal, NIMC_LIVE_ROOT, &apply->target.holder, plan, queues, err);
}

static int launch(struct nimc_apply *apply, const struct nimc_plan *plan, struct nimc_queues *queues,
                  struct nimc_error *err)
{
    const struct nimc_target *target = &apply->target;
    const int refused = move_queues(apply, plan, queues, err);

    if (refused != 0)
        return refused < 0 ? -1 : 1;
    if (!(apply->task_cpus = nimc_cpus_alloc_array(target->step->task_count)))
        return nimc_fail_memory(err);

    const int prepared = nimc_throttling_prepare(&apply->throttling, target, &apply->journal, plan, err);
    if (prepared > 0)
        apply->remark = *err;
    if (prepared < 0 || nimc_throttling_set(&apply->throttling, target, &apply->journal, plan, err) < 0 ||
        nimc_masks_bind(target->tasks, target->step->task_cpus, plan->task_cpus, err) < 0)
        return -1;
    for (int i = 0; i < target->step->task_count; i++)
        hwloc_bitmap_copy(apply->task_cpus[i], plan->task_cpus[i]);
    unlock(apply);
    return 0;
}

static void rebind_tasks(struct nimc_apply *apply, const struct nimc_plan *plan)
{
    struct nimc_threads threads;
    int task = 0;

    while (plan->task_cpus[task] && hwloc_bitmap_isequal(plan->task_cpus[task], apply->task_cpus[task]))
        task++;
    if (!plan->task_cpus[task] || nimc_threads_scan(apply->target.scope, &threads, NULL) < 0)
        return;
    nimc_masks_rebind(apply->target.tasks, apply->task_cpus, plan->task_cpus, &threads);
    nimc_threads_clear(&threads);
    for (; plan->task_cpus[task]; task++)
        hwloc_bitmap_copy(apply->task_cpus[task], plan->task_cpus[task]);
}

static int apply_plan(struct nimc_apply *apply, const struct nimc_plan *plan, struct nimc_observation *seen,
                      struct nimc_error *err)
{
    if (!apply->task_cpus)
        return launch(apply, plan, &seen->queues, err);

    nimc_throttling_drain(&apply->throttling, &apply->target, plan);
    int status = move_queues(apply, plan, &seen->queues, err) < 0 ? -1 : 0;
    if (status == 0 && nimc_throttling_follow(&apply->throttling, plan))
        status = lock(apply, err) < 0
                     ? -1
                     : nimc_throttling_set(&apply->throttling, &apply->target, &apply->journal, plan, err);
    unlock(apply);
    nimc_rotation_run(&apply->rotation, plan->is_rotating);
    rebind_tasks(apply, plan);
    return status;
}

int nimc_apply(struct nimc_apply *apply, const struct nimc_plan *plan, struct nimc_observation *seen,
               struct nimc_error *err)
{
    /* Only a step that changes the node pays for one. */
    if (plan->action != NIMC_ACTION_NONE)
        nimc_watchdog_start(&apply->watchdog, apply->target.state_dir, &apply->target.holder);

    const int status = apply_plan(apply, plan, seen, err);
    if (status == 0)
        nimc_watchdog_tell(&apply->watchdog);
    return status;
}

struct nimc_effect nimc_apply_effect(struct nimc_apply *apply, const struct nimc_plan *plan,
                                     const struct nimc_queues *queues)
{
    return nimc_throttling_effect(&apply->throttling, &apply->target, nimc_plan_effect(plan, queues));
}

int nimc_apply_end(struct nimc_apply *apply, struct nimc_error *err)
{
    const struct nimc_target *target = &apply->target;
    struct nimc_journal after = {0};

    unlock(apply);
    nimc_rotation_clear(&apply->rotation);
    (void)nimc_throttling_end(&apply->throttling, target, &apply->remark);
    nimc_throttling_drain(&apply->throttling, target, NULL);
    apply->throttling = (struct nimc_throttling){0};
    nimc_cpus_free_array(apply->task_cpus);
    apply->task_cpus = NULL;
    nimc_kthreads_clear(&apply->kthreads);

    const int status =
        target->step->may_steer
            ? nimc_journal_restore(target->state_dir, &(struct nimc_release){.pid = target->holder.pid}, &after, err)
            : 0;
    apply->overridden += after.lost;
    nimc_watchdog_stop(&apply->watchdog);
    return status;
}
