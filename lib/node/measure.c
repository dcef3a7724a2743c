#include "node/measure.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "node/steering.h"
#include "node/topology.h"

#define PERIOD_MS 100
#define QUIET_PERIOD_MS 125
#define ASLEEP_PERIOD_MS 1000 /* while the kernel watches for traffic */
#define FIRST_WINDOW_MS 40    /* once traffic has begun */
#define LONGEST_PERIOD_MS 200 /* with BPF */
#define YOUTH_S 3             /* in which a step takes its shape, and every observation has its threads */
#define LONGEST_PAUSE_MS 5000
#define LONGEST_QUIET_SCAN_MS 20000
#define LONGEST_NOTICE_MS 400
#define QUEUES_PERIOD_MS 2000
#define LONGEST_QUEUES_PERIOD_MS 60000
#define PAUSE_AFTER_S 1 /* without traffic */

/* What each part of measuring may cost: a share of a core, and on top of that a share of the receive work. */
#define CPU_SHARE 0.0002
#define WORK_SHARE 0.002

#define LEAST_WINDOW_SHARE 0.4
#define LEAST_COMPUTING_SHARE 0.01 /* of a thread that is worth following */
#define UNCOUNTED_LOAD 0.01        /* from which a device without counters has traffic */
#define TABLE_LIMIT_BYTES (4 << 20)

/* How long to wait before repeating what began at `since_cpu_ms`. */
static double pause_ms(double since_cpu_ms, const struct nimc_observation *seen, double least_ms, double most_ms)
{
    const double allowed = CPU_SHARE + WORK_SHARE * nimc_observation_total_load(seen);

    return fmax(least_ms, fmin((nimc_clock_cpu_ms() - since_cpu_ms) / allowed, most_ms));
}

static char *read_table(const struct nimc_measure *measure)
{
    return lseek(measure->table_fd, 0, SEEK_SET) < 0
               ? NULL
               : nimc_file_read_fd(measure->table_fd, "", TABLE_LIMIT_BYTES, NULL, NULL);
}

void nimc_measure_start(struct nimc_measure *measure, const struct nimc_config *config, const struct nimc_node *node,
                        const struct nimc_nic *nic, struct nimc_thread_scope scope)
{
    const struct nimc_nic *each;

    *measure = (struct nimc_measure){
        .due_ns = nimc_clock_after_ms(PERIOD_MS),
        .wake_fd = -1,
        .activity = {.scope = scope, .threads.at_ns = nimc_clock_ns()},
        .senders = {.uid = scope.uid},
        .config = config,
        .receive = {.root = NIMC_LIVE_ROOT, .state_dir = config->state_dir, .node = node, .nic = nic},
        .started_ns = nimc_clock_ns(),
        .table_fd = open("/proc/net/dev", O_RDONLY | O_CLOEXEC),
    };

    char *table = read_table(measure);
    for (int i = 0; (each = nimc_nic_at(nic, i)); i++)
        measure->devices[i].counters = nimc_traffic_sample_one(NIMC_LIVE_ROOT, each, table);
    free(table);
}

static double added(double from, double to)
{
    return to >= from ? to - from : NAN;
}

static void read_counters(struct nimc_measure *measure, int index, const char *table, struct nimc_observation *seen)
{
    const struct nimc_nic *nic = nimc_nic_at(measure->receive.nic, index);
    struct nimc_measured_device *device = &measure->devices[index];
    /* An offload adapter asks its firmware for each counter, and its traffic takes no core's time. */
    const double began_ms = nic->path == NIMC_PATH_OFFLOAD ? nimc_clock_cpu_ms() : NAN;
    const struct nimc_traffic_sample from = device->counters, to = nimc_traffic_sample_one(NIMC_LIVE_ROOT, nic, table);
    const struct nimc_traffic rates = nimc_traffic_between(&from, &to);
    const double dropped = added(from.dropped, to.dropped);

    seen->devices[index] = (struct nimc_device_traffic){
        .rates = rates,
        .dropped_share = dropped > 0 ? dropped / fmax(to.rx_packets - from.rx_packets, dropped) : dropped,
        .rx_bytes = added(from.rx_bytes, to.rx_bytes),
        .tx_bytes = added(from.tx_bytes, to.tx_bytes),
        .has_traffic = nimc_traffic_matters(&rates, measure->config->traffic_floor_bytes_per_s),
    };
    device->counters = to;
    if (!isnan(began_ms))
        device->counters_due_ns =
            nimc_clock_after_ms(fmin(seen->device_count * pause_ms(began_ms, seen, 0, INFINITY), LONGEST_PAUSE_MS));
}

static double wall_clock_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void begin(struct nimc_measure *measure, bool is_last, struct nimc_observation *seen)
{
    const int64_t now_ns = nimc_clock_ns();
    const double at_s = (double)(now_ns - measure->started_ns) / 1e9;
    char *table = read_table(measure);

    seen->seconds = at_s - seen->at_s;
    seen->at_s = at_s;
    seen->clock_s = wall_clock_s();
    for (int i = 0; i < NIMC_SAMPLED_COUNT; i++)
        seen->computing_shares[i] = nimc_computing_read(&measure->computing[i]);
    seen->prediction = NULL;
    seen->meter = NIMC_METER_NONE;
    memset(seen->sender_shares, 0, sizeof(seen->sender_shares));
    seen->has_threads = false;
    nimc_observation_forget_loads(seen);
    for (int i = 0; i < seen->device_count; i++) {
        if (is_last || now_ns >= measure->devices[i].counters_due_ns)
            read_counters(measure, i, table, seen);
        else
            seen->devices[i].rx_bytes = seen->devices[i].tx_bytes = 0;
    }
    free(table);
}

/* Only its interrupts can tell whether such a device receives. */
static bool is_uncounted(const struct nimc_measure *measure, int device)
{
    const struct nimc_traffic_sample *counters = &measure->devices[device].counters;

    return isnan(counters->rx_bytes) && isnan(counters->rx_packets) &&
           nimc_nic_at(measure->receive.nic, device)->path != NIMC_PATH_OFFLOAD;
}

static void read_device_queues(struct nimc_measure *measure, int device, double least_ms, struct nimc_observation *seen)
{
    const double began_ms = nimc_clock_cpu_ms();

    (void)nimc_steering_read_queues(NIMC_LIVE_ROOT, &measure->config->drivers, measure->receive.nic, device,
                                    &seen->queues, NULL);
    nimc_receive_follow(&measure->receive, &seen->queues);
    measure->devices[device].queues_due_ns =
        nimc_clock_after_ms(pause_ms(began_ms, seen, least_ms, LONGEST_QUEUES_PERIOD_MS));
}

/* Returns whether any device may be receiving. Queues come and go, so those that matter are read again and again. */
static bool read_queues(struct nimc_measure *measure, struct nimc_observation *seen)
{
    bool is_held[NIMC_DEVICE_LIMIT] = {false}, any_receives = false;

    NIMC_QUEUES_FOREACH(queue, &seen->queues)
        is_held[queue->device] |= queue->is_held;
    for (int i = 0; i < seen->device_count; i++) {
        const bool receives = seen->devices[i].has_traffic || is_uncounted(measure, i);

        any_receives |= receives;
        if ((receives || is_held[i]) && nimc_clock_ns() >= measure->devices[i].queues_due_ns)
            read_device_queues(measure, i, receives ? QUEUES_PERIOD_MS : LONGEST_PAUSE_MS, seen);
    }
    return any_receives;
}

static void find_uncounted_traffic(const struct nimc_measure *measure, struct nimc_observation *seen)
{
    for (size_t i = 0; i < seen->load_count; i++) {
        const int device = seen->queues.items[seen->loads[i].queue].device;

        seen->devices[device].has_traffic |= seen->loads[i].share >= UNCOUNTED_LOAD && is_uncounted(measure, device);
    }
}

static bool is_quiet(const struct nimc_measure *measure)
{
    return !measure->traffic_seen_ns || nimc_clock_seconds_since(measure->traffic_seen_ns) > PAUSE_AFTER_S;
}

/* Returns the time until the next observation. */
static double measure_work(struct nimc_measure *measure, struct nimc_observation *seen)
{
    struct nimc_receive *receive = &measure->receive;

    if (read_queues(measure, seen))
        measure->traffic_seen_ns = nimc_clock_ns();

    if (is_quiet(measure)) {
        nimc_receive_pause(receive);
        return seen->at_s < YOUTH_S ? PERIOD_MS : QUIET_PERIOD_MS;
    }

    const double began_ms = nimc_clock_cpu_ms();
    nimc_receive_sample(receive, seen);
    find_uncounted_traffic(measure, seen);
    if (receive->meter == NIMC_METER_PROC)
        return pause_ms(began_ms, seen, NIMC_TICKS_WINDOW_MS,
                        seen->meter == NIMC_METER_NONE ? NIMC_TICKS_WINDOW_MS : LONGEST_PAUSE_MS);
    return seen->meter == NIMC_METER_NONE ? FIRST_WINDOW_MS : pause_ms(began_ms, seen, PERIOD_MS, LONGEST_PERIOD_MS);
}

/* Scans of many threads are seconds apart, and a thread that joins moved work on its core must not wait so long. */
static bool has_company(struct nimc_measure *measure, const struct nimc_observation *seen)
{
    if (seen->load_count == 0 || nimc_clock_ns() < measure->notice_due_ns)
        return false;

    const double began_ms = nimc_clock_cpu_ms();
    const bool is_news =
        nimc_activity_notice(&measure->activity, NIMC_LIVE_ROOT, measure->receive.node->cpu_limit, seen);
    measure->notice_due_ns = nimc_clock_after_ms(pause_ms(began_ms, seen, 0, LONGEST_NOTICE_MS));
    return is_news;
}

void nimc_measure_observe(struct nimc_measure *measure, bool is_alert, struct nimc_observation *observation)
{
    measure->was_woken = nimc_clock_ns() < measure->due_ns;
    measure->wake_fd = -1;
    begin(measure, false, observation);

    const double period_ms = measure_work(measure, observation);
    nimc_senders_observe(&measure->senders, &measure->receive, observation);

    const bool has_begun = observation->meter == NIMC_METER_NONE && nimc_observation_has_traffic(observation);
    measure->due_ns = nimc_clock_after_ms(period_ms);

    const bool is_due = nimc_clock_ns() >= measure->scan_due_ns;
    if (is_due && measure->activity.noticed_cpus)
        hwloc_bitmap_zero(measure->activity.noticed_cpus);
    if (is_due || is_alert || has_begun || observation->at_s < YOUTH_S || has_company(measure, observation)) {
        const double began_ms = nimc_clock_cpu_ms(),
                     longest_ms = is_quiet(measure) ? LONGEST_QUIET_SCAN_MS : LONGEST_PAUSE_MS;

        nimc_activity_scan(&measure->activity, observation);
        /* The first window of new traffic comes with a scan of its own. */
        measure->scan_due_ns = has_begun ? 0 : nimc_clock_after_ms(pause_ms(began_ms, observation, 0, longest_ms));
    }
}

void nimc_measure_window(struct nimc_measure *measure, const struct nimc_observation *observation)
{
    const double window_s = nimc_observation_window_s(observation), left_s = window_s - fmod(wall_clock_s(), window_s);

    measure->due_ns = nimc_clock_after_ms(1e3 * (left_s < LEAST_WINDOW_SHARE * window_s ? left_s + window_s : left_s));
}

void nimc_measure_progress(struct nimc_measure *measure, enum nimc_sampled thread, int cpu, bool is_fine,
                           const struct nimc_observation *observation)
{
    const pid_t tid = cpu < 0 ? 0
                      : observation->computing_shares[thread] >= LEAST_COMPUTING_SHARE
                          ? measure->computing[thread].tid
                          : nimc_activity_busiest_on(&measure->activity, cpu);

    nimc_computing_follow(&measure->computing[thread], tid, is_fine);
}

void nimc_measure_sleep(struct nimc_measure *measure, struct nimc_observation *observation)
{
    /* The interval that a wake-up ends is too long to show a rate. */
    if (!is_quiet(measure) || measure->was_woken || observation->at_s < YOUTH_S)
        return;
    /* Where packets pass no interface, as Omni-Path's, the kernel must be told of the interrupts. */
    for (int i = 0; i < observation->device_count; i++) {
        const struct nimc_nic *nic = nimc_nic_at(measure->receive.nic, i);

        if (nic->member_count == 0 && nic->path != NIMC_PATH_OFFLOAD && measure->devices[i].queues_due_ns == 0)
            read_device_queues(measure, i, LONGEST_PAUSE_MS, observation);
    }
    measure->wake_fd = nimc_receive_watch_traffic(&measure->receive, &observation->queues);
    if (measure->wake_fd >= 0)
        measure->due_ns = nimc_clock_after_ms(ASLEEP_PERIOD_MS);
}

void nimc_measure_observe_end(struct nimc_measure *measure, struct nimc_observation *observation)
{
    begin(measure, true, observation);
    if (measure->receive.since_ns)
        nimc_receive_sample(&measure->receive, observation);
    /* The step's sockets are closed by now, so the earlier samples must speak for it. */
    nimc_senders_share_out(&measure->senders, observation);
}

void nimc_measure_clear(struct nimc_measure *measure)
{
    nimc_receive_clear(&measure->receive);
    for (int i = 0; i < NIMC_SAMPLED_COUNT; i++)
        nimc_computing_follow(&measure->computing[i], 0, false);
    nimc_activity_clear(&measure->activity);
    close(measure->table_fd);
}
