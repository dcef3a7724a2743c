/* All that is known of a node and its step over one interval. NaN is a figure that could not be had. */
#ifndef NIMC_FACTS_OBSERVATION_H
#define NIMC_FACTS_OBSERVATION_H

#include "facts/nic.h"
#include "facts/prediction.h"
#include "facts/queue.h"
#include "facts/sender.h"

#define NIMC_SCANS_TO_BELIEVE 2 /* in a row, of where threads work */
#define NIMC_TRACED_WINDOW_MS 100
#define NIMC_TICKS_WINDOW_MS 500
#define NIMC_BEARABLE_DROPPED_SHARE 0.01

/* A queue that rotates still holds up one task at a time, until the next barrier. Until that has been
 * measured, it is expected to cost this share of what it would on one core. */
#define NIMC_ROTATION_SHARE 0.6
#define NIMC_ROTATION_CPU_SHARE 0.017 /* what the moves themselves may take of a core */

/* The threads whose progress is sampled while work is spread. */
enum nimc_sampled {
    NIMC_SAMPLED_HOME, /* that loses most with the work at home */
    NIMC_SAMPLED_PEER, /* one that the work goes to */
    NIMC_SAMPLED_COUNT,
};

/* The share of one CPU's time that one queue took. */
struct nimc_load {
    int queue; /* its index */
    int cpu;
    double share;
};

struct nimc_device_traffic {
    struct nimc_traffic rates;
    double dropped_share;      /* of the packets that came */
    double rx_bytes, tx_bytes; /* since the observation before */
    bool has_traffic;          /* enough arrives to matter */
};

struct nimc_observation {
    double at_s;                              /* the interval's end, since the launch */
    double seconds;                           /* its length */
    double clock_s;                           /* its end again, since the epoch */
    const struct nimc_prediction *prediction; /* only at the launch, when no interval has passed */

    int device_count;
    struct nimc_device_traffic devices[NIMC_DEVICE_LIMIT]; /* as nimc_nic_at() counts them */
    struct nimc_queues queues;                             /* of the first devices, and of all that have had traffic */

    enum nimc_meter meter; /* what measured the loads: nothing while there is no traffic, or when it has just begun */
    size_t load_count;
    struct nimc_load *loads;                 /* by rising CPU, with one for each queue that worked there */
    double sender_shares[NIMC_SENDER_COUNT]; /* of all the loads; what they leave is unknown */

    bool has_threads;          /* the next three are new; otherwise they are those of an earlier observation */
    hwloc_bitmap_t own_cpus;   /* where the step's threads work */
    hwloc_bitmap_t other_cpus; /* and those of other steps and jobs */
    int demand;                /* how many of the step's threads run, or wait for a CPU */

    /* Of the threads that the policy has asked for; see node/computing.h. */
    double computing_shares[NIMC_SAMPLED_COUNT];

    bool may_throttle;             /* the step's traffic can still be throttled */
    double share_bytes_per_s;      /* what its receivers want each node to send at most; 0 if nothing */
    double foreground_bytes_per_s; /* the bulk that threads have sent which it cannot do without */
    double debt_s;                 /* for which a cap would hold its next bulk message back */
    enum nimc_reason stop_reason;  /* why nothing more may be done; NIMC_REASON_OFF while there is no such reason */
};

/* An empty one. Free it with nimc_observation_clear(), for which a zeroed one is fine too. */
int nimc_observation_init(struct nimc_observation *observation, struct nimc_error *err);
void nimc_observation_clear(struct nimc_observation *observation);

/* Add to the share of that queue on that CPU; false for lack of memory. Merge the loads after the last one,
 * which also sums them up for each queue. */
bool nimc_observation_add_load(struct nimc_observation *observation, int queue, int cpu, double share);
void nimc_observation_merge_loads(struct nimc_observation *observation);

/* Drop the loads and the queues' rates, for the next interval. */
void nimc_observation_forget_loads(struct nimc_observation *observation);

/* The shortest interval in which its meter can tell the loads. */
double nimc_observation_window_s(const struct nimc_observation *observation);

/* Whether enough arrives on any device to matter. */
bool nimc_observation_has_traffic(const struct nimc_observation *observation);

/* All NaN for a queue whose batches were not counted. */
struct nimc_work_features nimc_work_features_of(const struct nimc_queue *queue);

/* Bring `at_home` up to date for each queue that has worked there, all but its `extra_share`. */
void nimc_observation_note_homes(struct nimc_observation *observation);

/* What a load takes from a task on its CPU: its own time, and the extra. */
double nimc_observation_loss(const struct nimc_observation *observation, const struct nimc_load *load);

/* The highest sum of those on any CPU where the step works, with NIMC_ROTATION_SHARE allowed for. */
double nimc_observation_worst_load(const struct nimc_observation *observation);

/* The CPUs that all receive work kept busy. */
double nimc_observation_total_load(const struct nimc_observation *observation);

#endif
