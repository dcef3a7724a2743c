#include "tools/monitor/collector.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "act/pacing.h"
#include "act/reserve.h"
#include "act/throttle.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "node/devices.h"

static int add_ports(struct nimc_collector *collector, bool takes_down_adapters, struct nimc_error *err)
{
    const struct nimc_device_query query = {.root = collector->root,
                                            .site = &collector->config->drivers,
                                            .names = collector->config->device,
                                            .floor_bytes_per_s = INFINITY,
                                            .spares_quiet = true,
                                            .takes_down_adapters = takes_down_adapters};
    struct nimc_traffic traffic;
    struct nimc_nic nic;

    if (nimc_device_find(&query, &nic, &traffic, err) < 0)
        return -1;
    nimc_ports_add(&collector->ports, collector->root, &nic, nimc_clock_ns());
    NIMC_NICS_FOREACH(each, &nic) {
        if (each->netdev[0] && !takes_down_adapters)
            memcpy(collector->stack.netdev, each->netdev, sizeof(each->netdev));
    }
    nimc_nic_clear(&nic);
    return 0;
}

int nimc_collector_find_ports(struct nimc_collector *collector, struct nimc_error *err)
{
    const int status = add_ports(collector, false, err);

    /* Apart, since a fabric that is down must not displace the interface that serves in its place. */
    return !collector->config->device[0] && add_ports(collector, true, NULL) == 0 ? 0 : status;
}

static void read_ports(struct nimc_collector *collector, struct nimc_snapshot *snapshot)
{
    for (int i = 0; i < collector->ports.count; i++) {
        struct nimc_port *port = collector->ports.items[i];

        nimc_port_read(port, nimc_clock_ns());
        const double values[] = {[NIMC_METRIC_PORT_UP] = port->is_up,
                                 [NIMC_METRIC_PORT_LINK] = port->link_bytes_per_s,
                                 [NIMC_METRIC_PORT_SENT] = port->tx_bytes_per_s,
                                 [NIMC_METRIC_PORT_RECEIVED] = port->rx_bytes_per_s,
                                 [NIMC_METRIC_PORT_STALLED] = port->shares.stalled,
                                 [NIMC_METRIC_PORT_ACTIVE] = port->shares.active,
                                 [NIMC_METRIC_PORT_IDLE] = nimc_shares_idle(&port->shares)};
        for (size_t metric = 0; metric < NIMC_COUNT(values); metric++)
            nimc_snapshot_set(snapshot, (enum nimc_metric)metric, port->device, port->number, values[metric]);
    }
}

static double interrupted_share(const struct nimc_cpu_ticks *from, const struct nimc_cpu_ticks *to)
{
    const double interrupts = to->interrupts - from->interrupts;
    const double total = interrupts + fmax(to->work - from->work, 0) + fmax(to->idle - from->idle, 0);

    /* A CPU that was offline had no ticks at all. */
    return interrupts >= 0 && from->work + from->idle > 0 && total > 0 ? interrupts / total : NAN;
}

static void read_cpus(struct nimc_collector *collector, struct nimc_snapshot *snapshot)
{
    char path[PATH_MAX], list[NIMC_CPUS_TEXT_SIZE];
    struct nimc_cputime cputime;
    struct nimc_work work;

    if (nimc_file_get(nimc_path(path, "%s/sys/devices/system/cpu/online", collector->root), list, sizeof(list)) < 0 ||
        nimc_cpus_parse(list, collector->online, NULL) < 0)
        hwloc_bitmap_zero(collector->online);
    (void)nimc_cputime_sample(collector->root, hwloc_bitmap_last(collector->online) + 1, &cputime, NULL);
    (void)nimc_work_sample(collector->root, &collector->stack, collector->online, &work, NULL);
    nimc_work_turn_into_rates(&collector->work, &work);
    NIMC_CPUS_FOREACH(cpu, collector->online) {
        if (cpu < cputime.cpu_limit && cpu < collector->cputime.cpu_limit)
            nimc_snapshot_set(snapshot, NIMC_METRIC_CPU_INTERRUPTED, "", cpu,
                              interrupted_share(&collector->cputime.cpus[cpu], &cputime.cpus[cpu]));
        if (cpu < collector->work.cpu_limit)
            nimc_snapshot_set(snapshot, NIMC_METRIC_CPU_PACKETS, "", cpu, collector->work.cpus[cpu].packets);
    }
    nimc_cputime_clear(&collector->cputime);
    nimc_work_clear(&collector->work);
    collector->cputime = cputime;
    collector->work = work;
}

/* A step has its limit from the start, and is throttled only while that holds a rate. */
static bool is_pacing(const json_t *lease)
{
    const json_t *file = json_array_get(json_object_get(lease, "changes"), 0);
    int fd = open(nimc_json_get_text(file, "path"), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct nimc_pace_limit limit;

    if (fd < 0)
        return false;
    bool is_whole = read(fd, &limit, sizeof(limit)) == (ssize_t)sizeof(limit);
    close(fd);
    return is_whole && limit.version == NIMC_PACE_VERSION && limit.rate_bytes_per_s > 0 &&
           limit.lapses_at_ns > nimc_clock_ns();
}

/* `steps` is a set of their processes. */
static void add_holders(const json_t *lease, hwloc_bitmap_t steps)
{
    const json_t *holder;
    size_t i;

    json_array_foreach(json_object_get(lease, "holders"), i, holder) {
        const double pid = nimc_json_get_number(holder, "pid");

        if (pid > 0 && pid <= 1 << 22)
            hwloc_bitmap_set(steps, (unsigned)pid);
    }
}

static void add_reserved(const json_t *lease, hwloc_bitmap_t reserved, hwloc_bitmap_t scratch)
{
    const char *name;
    json_t *device;

    json_object_foreach(json_object_get(lease, "devices"), name, device) {
        if (!json_is_true(json_object_get(device, "is_spread")) &&
            nimc_cpus_parse(nimc_json_get_text(device, "cpus"), scratch, NULL) == 0)
            hwloc_bitmap_or(reserved, reserved, scratch);
    }
}

static void read_actions(struct nimc_collector *collector, struct nimc_snapshot *snapshot)
{
    enum {
        RESERVED,
        RESERVING,
        THROTTLED,
        SCRATCH,
        SET_COUNT
    };
    json_t *leases = nimc_journal_peek(collector->config->state_dir), *lease;
    hwloc_bitmap_t *sets = leases ? nimc_cpus_alloc_array(SET_COUNT) : NULL;
    size_t i;

    if (sets) {
        json_array_foreach(leases, i, lease) {
            const char *name = nimc_json_get_text(lease, "name");

            if (nimc_text_after(name, NIMC_RESERVE_LEASE)) {
                add_holders(lease, sets[RESERVING]);
                add_reserved(lease, sets[RESERVED], sets[SCRATCH]);
            } else if (nimc_text_after(name, NIMC_THROTTLE_LEASE "queue") ||
                       (nimc_text_after(name, NIMC_PACING_LEASE) && is_pacing(lease))) {
                add_holders(lease, sets[THROTTLED]);
            }
        }
        NIMC_CPUS_FOREACH(cpu, collector->online) {
            nimc_snapshot_set(snapshot, NIMC_METRIC_CPU_RESERVED, "", cpu,
                              hwloc_bitmap_isset(sets[RESERVED], (unsigned)cpu));
        }
        nimc_snapshot_set(snapshot, NIMC_METRIC_RESERVING_STEPS, "", 0, hwloc_bitmap_weight(sets[RESERVING]));
        nimc_snapshot_set(snapshot, NIMC_METRIC_THROTTLED_STEPS, "", 0, hwloc_bitmap_weight(sets[THROTTLED]));
        nimc_cpus_free_array(sets);
    }
    json_decref(leases);
}

int nimc_collector_start(struct nimc_collector *collector, struct nimc_error *err)
{
    struct nimc_snapshot none = {0};

    if (!(collector->online = hwloc_bitmap_alloc()))
        return nimc_fail_memory(err);
    if (nimc_nic_init(&collector->stack, "", err) < 0 || nimc_collector_find_ports(collector, err) < 0)
        return -1;
    read_cpus(collector, &none);
    nimc_snapshot_clear(&none);
    return 0;
}

void nimc_collector_read(struct nimc_collector *collector, struct nimc_snapshot *snapshot)
{
    read_ports(collector, snapshot);
    read_cpus(collector, snapshot);
    read_actions(collector, snapshot);
}

void nimc_collector_clear(struct nimc_collector *collector)
{
    nimc_ports_clear(&collector->ports);
    nimc_nic_clear(&collector->stack);
    hwloc_bitmap_free(collector->online);
    nimc_cputime_clear(&collector->cputime);
    nimc_work_clear(&collector->work);
}
