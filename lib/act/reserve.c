#include "act/reserve.h"

#include <errno.h>
#include <string.h>

#include "act/change.h"
#include "base/file.h"
#include "base/json.h"
#include "node/steering.h"

/* A soft device and the interface under it have the same queues, so they have the same entry. */
static const char *key_of(const struct nimc_nic *nic)
{
    return nic->netdev[0] ? nic->netdev : nic->name;
}

static json_t *entry_of(const struct nimc_journal *journal, const struct nimc_nic *nic)
{
    const json_t *lease = nimc_journal_find(journal, NIMC_RESERVE_LEASE);

    return nimc_journal_is_held(lease, key_of(nic)) ? json_object_get(json_object_get(lease, "devices"), key_of(nic))
                                                    : NULL;
}

static json_t *first_entry(const struct nimc_journal *journal)
{
    const json_t *lease = nimc_journal_find(journal, NIMC_RESERVE_LEASE);
    const char *key;
    json_t *entry;

    json_object_foreach(json_object_get(lease, "devices"), key, entry)
        if (nimc_journal_is_held(lease, key))
            return entry;
    return NULL;
}

static void read_cpus(const json_t *object, hwloc_bitmap_t cpus)
{
    if (nimc_cpus_parse(nimc_json_get_text(object, "cpus"), cpus, NULL) < 0)
        hwloc_bitmap_zero(cpus);
}

void nimc_reserve_standing(const struct nimc_journal *journal, struct nimc_nic *nic, hwloc_bitmap_t cpus)
{
    read_cpus(entry_of(journal, nic) ? entry_of(journal, nic) : first_entry(journal), cpus);
    for (struct nimc_nic *each = nic; each; each = each->next) {
        const json_t *entry = entry_of(journal, each);

        read_cpus(entry, each->standing_cpus);
        if (entry)
            each->lanes = (int)json_integer_value(json_object_get(entry, "lanes"));
    }
}

json_t *nimc_reserve_changes(const struct nimc_journal *journal)
{
    return json_object_get(nimc_journal_find(journal, NIMC_RESERVE_LEASE), "changes");
}

int nimc_reserve_add(struct nimc_journal *journal, const struct nimc_nic *nic, json_t *change, struct nimc_error *err)
{
    if (!entry_of(journal, nic)) {
        json_decref(change);
        return nimc_fail(err, "the reservation has ended");
    }
    (void)json_object_set_new(change, "part", json_string(key_of(nic)));
    return nimc_journal_add(nimc_journal_find(journal, NIMC_RESERVE_LEASE), change, err);
}

bool nimc_reserve_has_setting(const struct nimc_journal *journal, const char *path)
{
    const json_t *change;
    size_t i;

    json_array_foreach(nimc_reserve_changes(journal), i, change)
        if (strcmp(nimc_json_get_text(change, "path"), path) == 0)
            return true;
    return false;
}

/* An interrupt has no setting until its driver asks for it, and two devices can share one. */
static int add_setting(struct nimc_journal *journal, const struct nimc_nic *nic, const char *path, const char *value,
                       struct nimc_error *err)
{
    char before[NIMC_CPUS_TEXT_SIZE];

    if (nimc_reserve_has_setting(journal, path))
        return 0;
    if (nimc_file_get(path, before, sizeof(before)) < 0)
        return errno == ENOENT ? 0 : nimc_fail_errno(err, "%s", path);
    return nimc_reserve_add(journal, nic, nimc_change_setting(path, before, value), err);
}

/* Returns how many queues the interface has. */
static int describe_queues(struct nimc_journal *journal, const char *root, const struct nimc_nic *nic,
                           const char *interface, const char *mask, struct nimc_error *err)
{
    char path[PATH_MAX];
    uint64_t flows;
    int queue = 0;

    for (; nimc_steering_member_path(path, root, interface, queue, "rps_cpus"); queue++) {
        if (add_setting(journal, nic, path, mask, err) < 0)
            return -1;
        /* Flow steering would override RPS, and send each packet to the core of the task that reads it. */
        if (nimc_steering_member_path(path, root, interface, queue, "rps_flow_cnt") &&
            nimc_file_get_u64(path, &flows) == 0 && flows > 0 && add_setting(journal, nic, path, "0", err) < 0)
            return -1;
    }
    return queue;
}

/* Make the changes from `first` on. Those from `first_irq` on may be refused if there is RPS, and are then dropped. */
static int apply(json_t *changes, size_t first, size_t first_irq, bool has_rps, struct nimc_error *err)
{
    struct nimc_error fault;

    for (size_t i = first; i < json_array_size(changes);) {
        if (nimc_change_apply(json_array_get(changes, i), &fault) == 0) {
            i++;
            continue;
        }
        /* A managed interrupt answers EIO or EPERM, by the kernel's age, and a core without a free vector ENOSPC. */
        bool is_fixed = i >= first_irq && (fault.cause == EIO || fault.cause == EPERM || fault.cause == ENOSPC);
        if (is_fixed && has_rps) {
            json_array_remove(changes, i);
            continue;
        }
        if (is_fixed || fault.cause == EACCES || fault.cause == EROFS)
            fault.cause = EPERM;
        if (err)
            *err = fault;
        return -1;
    }
    return 0;
}

static int steer(struct nimc_journal *journal, const char *root, const struct nimc_nic *nic, hwloc_const_bitmap_t cpus,
                 struct nimc_error *err)
{
    json_t *changes = nimc_reserve_changes(journal);
    const size_t first = json_array_size(changes);
    char mask[NIMC_CPUS_TEXT_SIZE];
    char path[PATH_MAX];
    bool has_rps = false;
    bool has_irqs = false;

    nimc_cpus_format_mask(cpus, mask);
    for (int i = 0; i < nic->member_count; i++) {
        int queues = describe_queues(journal, root, nic, nic->members[i], mask, err);

        if (queues < 0)
            return -1;
        has_rps |= queues > 0;
    }

    const size_t first_irq = json_array_size(changes);
    NIMC_CPUS_FOREACH(irq, nic->irqs) {
        if (add_setting(journal, nic, nimc_steering_irq_path(path, root, irq), mask, err) < 0)
            return -1;
        has_irqs = has_irqs || nimc_reserve_has_setting(journal, path);
    }
    if (!has_rps && !has_irqs) {
        errno = EPERM;
        return nimc_fail_errno(err, "it has neither interrupts nor receive queues to steer");
    }

    const size_t count = json_array_size(changes);
    if (nimc_journal_save(journal, err) < 0 || apply(changes, first, first_irq, has_rps, err) < 0)
        return -1;
    return json_array_size(changes) < count ? nimc_journal_save(journal, err) : 0;
}

static int enter(json_t *lease, const struct nimc_nic *nic, const char *cpus, struct nimc_error *err)
{
    if (!json_object_get(lease, "devices") &&
        json_object_update_new(lease, json_pack("{s:s, s:{}}", "cpus", cpus, "devices")) < 0)
        return nimc_fail_memory(err);
    if (json_object_set_new(json_object_get(lease, "devices"), key_of(nic),
                            json_pack("{s:s, s:i}", "cpus", cpus, "lanes", nic->lanes)) < 0)
        return nimc_fail_memory(err);
    return 0;
}

/* The agent that made the reservation may have died half way through making it, or through undoing it. */
static void complete(const struct nimc_journal *journal, const struct nimc_nic *nic)
{
    const json_t *change;
    size_t i;

    json_array_foreach(nimc_reserve_changes(journal), i, change)
        if (strcmp(nimc_json_get_text(change, "part"), key_of(nic)) == 0 && nimc_change_setting_is_unmade(change))
            (void)nimc_change_apply(change, NULL);
}

int nimc_reserve(struct nimc_journal *journal, const char *root, const struct nimc_nic *nic, hwloc_const_bitmap_t cpus,
                 const struct nimc_holder *holder, struct nimc_error *err)
{
    const struct nimc_release release = {.pid = holder->pid, .only_prefix = NIMC_RESERVE_LEASE};
    const json_t *standing = entry_of(journal, nic);
    char text[NIMC_CPUS_TEXT_SIZE];
    json_t *lease = NULL;
    int status = -1;

    nimc_cpus_format(cpus, text);
    if (standing && strcmp(nimc_json_get_text(standing, "cpus"), text) != 0)
        (void)nimc_fail(err, "it has CPU %s reserved already", nimc_json_get_text(standing, "cpus"));
    else
        lease = nimc_journal_hold_part(journal, NIMC_RESERVE_LEASE, key_of(nic), holder, err);
    if (lease && standing)
        status = nimc_journal_save(journal, err);
    else if (lease && enter(lease, nic, text, err) == 0)
        status = steer(journal, root, nic, cpus, err);
    if (status == 0 && standing)
        complete(journal, nic);
    if (status == 0)
        return 0;
    if (lease && !standing)
        json_object_del(json_object_get(lease, "devices"), key_of(nic));
    (void)nimc_journal_release(journal, &release, NULL);
    return nimc_fail_within(err, "cannot move the work of %s", nic->name);
}

int nimc_reserve_plan(struct nimc_journal *journal, const char *root, const struct nimc_node *node,
                      const struct nimc_nic *nics, const struct nimc_plan *plan, const struct nimc_holder *holder,
                      struct nimc_error *err)
{
    const int *core = plan->nic_cores;

    NIMC_NICS_FOREACH(nic, nics) {
        hwloc_const_bitmap_t cpus = node->cores[*core++].cpus;

        /* Another step may have put it on a core that this one uses, and that must end with that step. */
        if (nic->movable && hwloc_bitmap_isincluded(cpus, plan->reserved_cpus) &&
            nimc_reserve(journal, root, nic, cpus, holder, err) < 0)
            return -1;
    }
    return 0;
}
