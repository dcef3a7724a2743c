/* What a step tells its agent. Needs only libc.
 *
 * The whole exchange, a line each:
 *
 *     to the agent                   from the agent
 *     nimc 1, NAME VALUE..., probe   patience MILLISECONDS
 *     task PID..., plan              say TEXT..., log TEXT..., the tasks' environment, ready
 *     end                            say TEXT..., log TEXT..., done
 *
 * "say" is for the user and "log" for slurmd's log. Before either may come "failed TEXT", for a failure that is the
 * node's and not the job's. "acted" before "done" means that the step had a remedy. An agent whose channel closes
 * undoes what it did.
 */
#ifndef NIMC_IPC_REQUEST_H
#define NIMC_IPC_REQUEST_H

#include <stdint.h>

#include "base/channel.h"
#include "base/config.h"

#define NIMC_REQUEST_LIST_SIZE 4096
#define NIMC_MODE_UNSET UINT32_MAX
#define NIMC_REQUEST_NEEDS_MODE_TEXT                                                                                   \
    "nimc is off, so the other --nimc-* options do nothing; add --nimc=auto to turn it on"

/* All of it but the job's identity and cores comes from the user, and is only a wish or a hint. */
struct nimc_request {
    uint32_t job_id; /* 0 outside Slurm */
    uint32_t step_id;
    uint32_t step_nodes;
    uint32_t job_nodes; /* as the environment has it */
    uint32_t uid;
    bool is_first_node;   /* it speaks for the step */
    bool has_extern_step; /* whose end will start the node's waiter */
    char node[NIMC_NAME_SIZE];
    char partition[NIMC_NAME_SIZE];          /* as the environment has it */
    char job_node_list[NIMC_NODE_LIST_SIZE]; /* likewise; "" for a job of one node */
    char app[NIMC_NAME_SIZE];                /* the command's first word */
    char program[NIMC_NAME_SIZE];            /* what that runs, or a batch job's name */
    uint32_t variant;                        /* see base/program.h */
    uint32_t shape_nodes;                    /* the step's, or for a script the job's */
    uint32_t shape_tasks;                    /* on all of them; 0 if a script's job did not say */

    /* Under Slurm, its abstract core numbers; otherwise the OS's CPUs. */
    char job_cpus[NIMC_REQUEST_LIST_SIZE];
    char step_cpus[NIMC_REQUEST_LIST_SIZE];
    char special_cpus[NIMC_REQUEST_LIST_SIZE]; /* only outside Slurm */

    uint32_t task_count;
    uint32_t cpus_per_task;
    uint32_t threads;      /* OMP_NUM_THREADS, or 0 */
    uint32_t script_ranks; /* for a script, how many tasks the job asked for on this node; 0 if it did not say */
    bool is_script;        /* a batch or interactive step */
    bool declares_threads; /* `cpus_per_task` is the user's word, not a default */
    bool is_pinned;
    bool places_threads; /* see nimc_task_places_threads() */
    bool binds_memory;
    bool is_contained; /* the tasks are bound for a container, which nimc's library cannot follow them into */

    uint32_t mode;           /* an enum nimc_mode, or NIMC_MODE_UNSET for the site's default */
    double rate_bytes_per_s; /* 0 if not given */
    double window_ms;        /* 0 if not given */
    bool shrink;
    bool explain;
};

/* Whether the step gives no mode, but an option that does nothing without one. */
static inline bool nimc_request_needs_mode(const struct nimc_request *request)
{
    return request->mode == NIMC_MODE_UNSET && (request->explain || request->shrink || request->rate_bytes_per_s > 0);
}

/* Whether the user has asked for anything, and so is to be told why nimc stays out. */
static inline bool nimc_request_has_options(const struct nimc_request *request)
{
    return request->mode != NIMC_MODE_UNSET || nimc_request_needs_mode(request);
}

int nimc_request_send(struct nimc_channel *channel, const struct nimc_request *request, struct nimc_error *err);

/* Refuses figures that are out of range. */
int nimc_request_receive(struct nimc_channel *channel, int64_t deadline_ns, struct nimc_request *request,
                         struct nimc_error *err);

#endif
