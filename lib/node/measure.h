/* Measuring a running step: an observation every tenth of a second or so, at a bounded cost.
 *
 * Each reads the counters of all devices. Receive work is measured only while there is traffic, and threads are
 * scanned as often as their number allows.
 */
#ifndef NIMC_NODE_MEASURE_H
#define NIMC_NODE_MEASURE_H

#include "node/activity.h"
#include "node/computing.h"
#include "node/receive.h"
#include "node/senders.h"
#include "node/traffic.h"

struct nimc_measure {
    int64_t due_ns; /* of the next observation */
    int wake_fd;    /* that is due at once when this becomes readable; or -1 */
    struct nimc_activity activity;
    struct nimc_senders senders;
    struct nimc_computing computing[NIMC_SAMPLED_COUNT];

    const struct nimc_config *config;
    struct nimc_receive receive;
    int64_t started_ns, traffic_seen_ns, scan_due_ns, notice_due_ns;
    bool was_woken;
    int table_fd; /* /proc/net/dev */
    struct nimc_measured_device {
        struct nimc_traffic_sample counters;
        int64_t counters_due_ns, queues_due_ns;
    } devices[NIMC_DEVICE_LIMIT];
};

/* Start at the launch. The first three arguments must outlive `measure`. */
void nimc_measure_start(struct nimc_measure *measure, const struct nimc_config *config, const struct nimc_node *node,
                        const struct nimc_nic *nic, struct nimc_thread_scope scope);

/* Bring `observation`, which is the one from before, up to now. `is_alert` asks for the threads, whatever they cost. */
void nimc_measure_observe(struct nimc_measure *measure, bool is_alert, struct nimc_observation *observation);

/* Have the next observation end with a window of the wall clock. */
void nimc_measure_window(struct nimc_measure *measure, const struct nimc_observation *observation);

/* Have the next observations tell how much the step's thread on `cpu` has computed; none for -1. */
void nimc_measure_progress(struct nimc_measure *measure, enum nimc_sampled thread, int cpu, bool is_fine,
                           const struct nimc_observation *observation);

/* If all is quiet, put the next observation off, and have the kernel say when traffic begins. */
void nimc_measure_sleep(struct nimc_measure *measure, struct nimc_observation *observation);

/* Observe the last interval, for which nothing is set up any more. */
void nimc_measure_observe_end(struct nimc_measure *measure, struct nimc_observation *observation);

void nimc_measure_clear(struct nimc_measure *measure);

#endif
