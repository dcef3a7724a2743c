#include "node/steering.h"

#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "node/identity.h"
#include "node/interrupts.h"

const char *nimc_steering_irq_path(char path[PATH_MAX], const char *root, int irq)
{
    return nimc_path(path, "%s/proc/irq/%d/smp_affinity", root, irq);
}

const char *nimc_steering_member_path(char path[PATH_MAX], const char *root, const char *interface, int queue,
                                      const char *setting)
{
    nimc_path(path, "%s/sys/class/net/%s/queues/rx-%d/%s", root, interface, queue, setting);
    return access(path, F_OK) == 0 ? path : NULL;
}

const char *nimc_steering_queue_path(char path[PATH_MAX], const char *root, const struct nimc_nic *nic, int queue,
                                     const char *setting)
{
    return nic->member_count > 0 ? nimc_steering_member_path(path, root, nic->members[0], queue, setting) : NULL;
}

static void add_mask(const char *path, hwloc_bitmap_t cpus)
{
    char text[NIMC_CPUS_TEXT_SIZE];
    hwloc_bitmap_t mask = hwloc_bitmap_alloc();

    if (mask && nimc_file_get(path, text, sizeof(text)) == 0 && nimc_cpus_parse_mask(text, mask, NULL) == 0)
        hwloc_bitmap_or(cpus, cpus, mask);
    hwloc_bitmap_free(mask);
}

/* Returns how many queues there are. */
static int add_queue_masks(const char *root, const struct nimc_nic *nic, hwloc_bitmap_t cpus)
{
    char path[PATH_MAX];
    int count = 0;

    for (int i = 0; i < nic->member_count; i++)
        for (int queue = 0; nimc_steering_member_path(path, root, nic->members[i], queue, "rps_cpus"); queue++, count++)
            add_mask(path, cpus);
    return count;
}

void nimc_steering_read(const char *root, const struct nimc_site_drivers *site, struct nimc_nic *nic)
{
    struct nimc_driver row = nic->row;
    char path[PATH_MAX];

    for (int i = 0; nimc_identity_hardware_dir(path, root, nic, i); i++) {
        if (nic->member_count > 0)
            nimc_identity_member_row(root, site, nic->members[i], &row);
        nimc_interrupts_sort(root, path, &row, nic);
    }

    int irqs = hwloc_bitmap_weight(nic->irqs);
    nic->movable = add_queue_masks(root, nic, nic->driver_cpus) > 0 || irqs > 0;
    nic->lanes = hwloc_bitmap_weight(nic->driver_cpus);
    NIMC_CPUS_FOREACH(irq, nic->irqs)
        add_mask(nimc_steering_irq_path(path, root, irq), nic->driver_cpus);
    /* However wide its mask, an interrupt is delivered to one CPU. */
    if (nic->lanes == 0)
        nic->lanes = (int)fmin(irqs, hwloc_bitmap_weight(nic->driver_cpus));
}

void nimc_steering_accept_fixed(const char *root, struct nimc_nic *nic)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    char path[PATH_MAX];

    nic->movable = false;
    if (!cpus)
        return;
    NIMC_NICS_FOREACH(each, nic) {
        NIMC_CPUS_FOREACH(irq, each->irqs)
            add_mask(nimc_path(path, "%s/proc/irq/%d/effective_affinity", root, irq), cpus);
    }
    if (!hwloc_bitmap_iszero(cpus)) {
        NIMC_NICS_FOREACH(each, nic)
            (void)add_queue_masks(root, each, cpus);
        hwloc_bitmap_copy(nic->driver_cpus, cpus);
    }
    hwloc_bitmap_free(cpus);
}
