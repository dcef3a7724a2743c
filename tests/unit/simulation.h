/* A node that plays measure and apply for the policy: it puts queues where a plan says, lets their work share the CPUs,
 * and makes the observations that follow. */
#ifndef NIMC_TESTS_SIMULATION_H
#define NIMC_TESTS_SIMULATION_H

#include "support.h"

#include "record/ledger.h"
#include "record/observations.h"

#define SIM_QUEUE_LIMIT 512
#define SIM_TURN_S 0.1
#define SIM_BYTES_PER_CPU_S 1e9

/* What arrives on one queue. */
struct sim_traffic {
    double load;       /* the CPUs that all of it would take */
    int flows;         /* RPS can spread it over so many CPUs; 0 is as 1 */
    double moved_rate; /* the share of it that still comes once the queue has moved; 0 is as 1 */
    double moved_cost; /* what each byte then costs, against before; 0 is as 1 */
    bool is_managed;   /* the kernel refuses to move it */
    bool is_uncounted; /* its bytes count only for its device, as an interrupt's do before RPS */
    bool stays;        /* its mask can be written, and nothing happens */
};

struct simulation {
    struct nimc_node node;
    struct nimc_nic nic;
    struct nimc_step step;
    struct nimc_prediction prediction;
    struct nimc_observation seen;
    struct nimc_policy policy;
    struct nimc_ledger ledger;
    struct nimc_observations_file saved;

    struct sim_traffic traffic[SIM_QUEUE_LIMIT];
    double sent_bytes_per_s[NIMC_DEVICE_LIMIT];
    hwloc_bitmap_t own_cpus, other_cpus; /* where threads work */
    bool fills_cores;                    /* at the launch, on all of a core's hardware threads */
    bool meets_often;                    /* so work on any of its CPUs holds up all of its threads */
    bool meets_seldom;                   /* so for now no thread waits for another */
    double shifted_share;                /* of its time, that a check moves from the windows at home into the others */
    bool is_starting;                    /* and its threads compute nothing */
    double spare_share;                  /* of the others' work, that the thread on CPU 0 does not have */
    bool is_unsampled;                   /* the kernel refuses to sample its threads */
    double noise;                        /* how far a window's progress may be off, as a share */
    double launch_clock_s;
    int scan_period; /* in turns; 0 is as 1 */
    enum nimc_reason stop_reason;

    /* Of the last turn, and what they would have been with every queue at home. */
    double delivered, delivered_unaided; /* load */
    double worst, worst_unaided;         /* of a CPU where the step works */
    double speed, speed_unaided;         /* of the job, against a quiet run */
    int turns, changes; /* those in which a queue changed its place, but for a check's window at home */
    bool was_measuring;
    unsigned short seed[3];
};

extern struct simulation sim;

/* Start anew, with an empty `node` and `step` for the caller to make. sim_clear() frees it all. */
void sim_reset(void);
int sim_clear(void **state);

/* A job that has all of `sim.node`, with ranks on its first cores. */
void sim_add_step(enum nimc_mode mode, int tasks, int cores_per_task);

/* Each returns the new one's index. The devices after the first are only watched. */
int sim_add_device(const char *name, enum nimc_path path, hwloc_const_bitmap_t local_cpus);
int sim_add_irq(int device, int home_cpu);
int sim_add_rps(int device, const char *home_cpus);

/* All of the above, on a synthetic topology, with an onload NIC whose queue i is on CPU i. */
void sim_given(const char *topology, enum nimc_mode mode, int tasks, int cores_per_task, int queues);

void sim_set(hwloc_bitmap_t cpus, const char *list);

/* Launch, and have a thread work on the first CPU of each core that a task needs. */
void sim_launch(void);

void sim_turn(void);
void sim_run(double seconds);

/* "STATE ACTION REASON [CPUS]". */
const char *sim_decision(void);
#define assert_decision(expected) assert_string_equal(sim_decision(), expected)
#define assert_after(seconds, expected) (sim_run(seconds), assert_decision(expected))

int sim_count_moved(void);

/* Whether a check has the spread queues at home for the next turn. */
bool sim_is_at_home(void);

/* The record of the step, if it ended now. */
struct nimc_outcome sim_outcome(void);

#endif
