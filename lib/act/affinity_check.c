#include "act/affinity_check.h"

#include <errno.h>
#include <string.h>

#include "act/change.h"
#include "act/irqbalance.h"
#include "act/reserve.h"
#include "base/file.h"
#include "base/json.h"
#include "node/affinity.h"
#include "node/filesystems.h"

/* Make the changes from `first` on, once they are written down, and drop those that the kernel refuses. Returns how
 * many were made, or -1. */
static int make_changes(struct nimc_journal *journal, size_t first, struct nimc_error *err)
{
    json_t *changes = nimc_reserve_changes(journal);
    const size_t count = json_array_size(changes);

    if (count > first && nimc_journal_save(journal, err) < 0)
        return -1;
    for (size_t i = count; i-- > first;)
        if (nimc_change_apply(json_array_get(changes, i), NULL) < 0)
            json_array_remove(changes, i);
    return json_array_size(changes) < count && nimc_journal_save(journal, err) < 0
               ? -1
               : (int)(json_array_size(changes) - first);
}

/* A file system's thread keeps within the CPUs that it had: Lustre's partition, or what the site gives GPFS. */
static int bind_thread(struct nimc_journal *journal, const struct nimc_kthread *thread, const struct nimc_queue *queue,
                       hwloc_bitmap_t before, hwloc_bitmap_t after, struct nimc_error *err)
{
    const json_t *change;
    size_t i;

    json_array_foreach(nimc_reserve_changes(journal), i, change)
        if (json_integer_value(json_object_get(change, "tid")) == thread->tid)
            return 0;
    if (nimc_affinity_get(thread->tid, before) < 0)
        return 0;
    hwloc_bitmap_and(after, queue->moved_cpus, queue->kind == NIMC_QUEUE_FILESYSTEM ? before : queue->moved_cpus);
    if (hwloc_bitmap_iszero(after) || hwloc_bitmap_isequal(before, after))
        return 0;
    return nimc_reserve_add(journal, queue, nimc_change_affinity(thread->tid, thread->start_ticks, before, after), err);
}

/* `mask` is scratch. */
static int confine_workqueue(struct nimc_journal *journal, const char *root, const struct nimc_queue *queue,
                             const char *name, bool owns_node, hwloc_bitmap_t mask, struct nimc_error *err)
{
    char before[NIMC_CPUS_TEXT_SIZE];
    char after[NIMC_CPUS_TEXT_SIZE];
    char path[PATH_MAX];

    nimc_path(path, "%s/sys/devices/virtual/workqueue/%s/cpumask", root, name);
    if (nimc_file_get(path, before, sizeof(before)) < 0) {
        nimc_path(path, "%s/sys/devices/virtual/workqueue/cpumask", root);
        if (!owns_node || nimc_file_get(path, before, sizeof(before)) < 0)
            return 0;
    }
    if (nimc_reserve_has_setting(journal, path) || nimc_cpus_parse_mask(before, mask, NULL) < 0 ||
        hwloc_bitmap_isincluded(mask, queue->moved_cpus) || !hwloc_bitmap_intersects(mask, queue->moved_cpus))
        return 0;
    hwloc_bitmap_and(mask, mask, queue->moved_cpus);
    return nimc_reserve_add(journal, queue, nimc_change_setting(path, before, nimc_cpus_format_mask(mask, after)), err);
}

int nimc_affinity_check_threads(struct nimc_journal *journal, const char *root, const struct nimc_nic *nic,
                                const struct nimc_queue *queue, const struct nimc_kthreads *threads, bool owns_node,
                                struct nimc_error *err)
{
    const size_t first = json_array_size(nimc_reserve_changes(journal));
    hwloc_bitmap_t *sets = nimc_cpus_alloc_array(2);
    int status = sets ? 0 : nimc_fail_memory(err);

    for (size_t i = 0; status == 0 && i < threads->count; i++) {
        const struct nimc_kthread *thread = &threads->items[i];
        const char *workqueue = nimc_kthread_workqueue(thread);

        if (queue->kind == NIMC_QUEUE_FILESYSTEM
                ? !nimc_filesystem_serves(thread, queue)
                : !nimc_kthread_works_for(thread, nic) && !nimc_kthread_belongs_to(thread, nic))
            continue;
        status = workqueue[0] ? confine_workqueue(journal, root, queue, workqueue, owns_node, sets[0], err)
                              : bind_thread(journal, thread, queue, sets[0], sets[1], err);
    }
    nimc_cpus_free_array(sets);
    return status < 0 ? -1 : make_changes(journal, first, err);
}

enum {
    IRQS,
    CPUS,
    IRQS_BEFORE,
    CPUS_BEFORE,
    CPUS_CONFIGURED,
    CPUS_OF_OTHERS,
    SET_COUNT
};

/* Write down a ban, which is taken over. All of one kind are undone together. */
static int note_ban(struct nimc_journal *journal, json_t *change, struct nimc_error *err)
{
    json_t *earlier;
    size_t i;

    json_array_foreach(nimc_reserve_changes(journal), i, earlier) {
        if (nimc_change_merge_bans(earlier, change)) {
            json_decref(change);
            return nimc_journal_save(journal, err);
        }
    }
    if (json_array_append_new(nimc_reserve_changes(journal), change) < 0)
        return nimc_fail(err, "the reservation has ended");
    return nimc_journal_save(journal, err);
}

/* Only on top of the configured ones. Any other list is either somebody else's, which a command would replace, or that
 * of a step that has ended, which irqbalance shows until its next round. */
static int ban_cpus(struct nimc_journal *journal, const char *root, const char *socket_path, hwloc_bitmap_t *sets,
                    struct nimc_error *err)
{
    const struct nimc_irqbalance_ban ban = {true, sets[CPUS_CONFIGURED], sets[CPUS]};
    const json_t *change;
    size_t i;

    nimc_irqbalance_get_configured_cpus(root, socket_path, sets[CPUS_CONFIGURED]);
    hwloc_bitmap_copy(sets[CPUS_OF_OTHERS], sets[CPUS_BEFORE]);
    json_array_foreach(nimc_reserve_changes(journal), i, change)
        nimc_change_subtract_banned_cpus(change, socket_path, sets[CPUS_OF_OTHERS]);
    if (!hwloc_bitmap_isequal(sets[CPUS_OF_OTHERS], sets[CPUS_CONFIGURED])) {
        errno = EAGAIN;
        return nimc_fail_errno(err, "irqbalance has been given other CPUs to avoid");
    }
    hwloc_bitmap_andnot(sets[CPUS], sets[CPUS], sets[CPUS_CONFIGURED]);
    if (note_ban(journal, nimc_change_ban(socket_path, &ban), err) < 0)
        return -1;
    hwloc_bitmap_or(sets[CPUS], sets[CPUS], sets[CPUS_BEFORE]);
    return nimc_irqbalance_set_cpu_bans(socket_path, sets[CPUS], err);
}

static int ban(struct nimc_journal *journal, const char *root, const char *socket_path, hwloc_bitmap_t *sets,
               struct nimc_error *err)
{
    int status = 0;

    if (nimc_irqbalance_get_bans(socket_path, sets[IRQS_BEFORE], sets[CPUS_BEFORE], err) < 0)
        return -1;
    hwloc_bitmap_andnot(sets[IRQS], sets[IRQS], sets[IRQS_BEFORE]);
    if (!hwloc_bitmap_iszero(sets[IRQS])) {
        if (note_ban(journal,
                     nimc_change_ban(socket_path, &(struct nimc_irqbalance_ban){false, sets[IRQS_BEFORE], sets[IRQS]}),
                     err) < 0)
            return -1;
        hwloc_bitmap_or(sets[IRQS], sets[IRQS], sets[IRQS_BEFORE]);
        status = nimc_irqbalance_set_bans(socket_path, sets[IRQS], sets[IRQS_BEFORE], err);
    }
    if (status < 0 || hwloc_bitmap_iszero(sets[CPUS]))
        return status;
    return ban_cpus(journal, root, socket_path, sets, err) < 0 ? -1 : status;
}

int nimc_affinity_check_irqbalance(struct nimc_journal *journal, const char *root, const char *socket_path,
                                   const struct nimc_queues *queues, struct nimc_error *err)
{
    hwloc_bitmap_t *sets = nimc_cpus_alloc_array(SET_COUNT);

    if (!sets)
        return nimc_fail_memory(err);
    NIMC_QUEUES_FOREACH(queue, queues) {
        if (queue->kind == NIMC_QUEUE_IRQ && queue->is_held)
            hwloc_bitmap_set(sets[IRQS], (unsigned)queue->number);
        if (queue->is_held && !queue->is_spread)
            hwloc_bitmap_or(sets[CPUS], sets[CPUS], queue->moved_cpus);
    }

    const int status = ban(journal, root, socket_path, sets, err);
    nimc_cpus_free_array(sets);
    return status;
}

int nimc_affinity_check_interrupts(const struct nimc_journal *journal)
{
    const json_t *change;
    int count = 0;
    size_t i;

    json_array_foreach(nimc_reserve_changes(journal), i, change)
        if (strstr(nimc_json_get_text(change, "path"), "/proc/irq/") && !nimc_change_setting_holds(change))
            count += nimc_change_apply(change, NULL) == 0;
    return count;
}
