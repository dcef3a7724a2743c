/* The agent's end of ipc/pace.h: make the two files, set the rate, and see what the pacers have done. */
#ifndef NIMC_ACT_PACING_H
#define NIMC_ACT_PACING_H

#include "act/journal.h"
#include "ipc/pace.h"

#define NIMC_PACING_LEASE "limit:"

/* A limit lapses unless it is set again within this time. */
#define NIMC_PACING_LIFE_MS 5000

/* A zeroed one is closed. */
struct nimc_pacing {
    struct nimc_pace_limit *shared;
    int fd, bucket_fd;
    char path[NIMC_PACE_PATH_SIZE]; /* for NIMC_PACE_VARIABLE */
};

/* Make the files under a lease: the limit in `state_dir`, and the bucket, which `uid` owns, in the /dev/shm that `task`
 * sees. `terms` gives the members that never change. No rate holds yet. */
int nimc_pacing_open(struct nimc_pacing *pacing, const struct nimc_pace_limit *terms, struct nimc_journal *journal,
                     const char *state_dir, const struct nimc_holder *holder, pid_t task, uid_t uid,
                     struct nimc_error *err);

/* The same for tasks of the caller's own user. The files have no name but in /proc, so nothing is left to undo. */
int nimc_pacing_open_private(struct nimc_pacing *pacing, const struct nimc_pace_limit *terms, struct nimc_error *err);

/* Set the rate, or 0 for none, for the next NIMC_PACING_LIFE_MS. */
void nimc_pacing_set(struct nimc_pacing *pacing, double rate_bytes_per_s);

/* Let the tasks publish a share that the node has heard of, if it is the lowest yet. */
void nimc_pacing_tell_share(struct nimc_pacing *pacing, double bytes_per_s);

/* What the tasks say of themselves; see struct nimc_pace_bucket. */
struct nimc_pacing_report {
    uint64_t posted_bytes, bulk_bytes, foreground_bytes;
    double debt_s; /* for which the next bulk message would wait */
    bool has_waited;
    bool has_unknown_library;
};

/* All zero if the bucket cannot be read. */
struct nimc_pacing_report nimc_pacing_read(const struct nimc_pacing *pacing);

/* Let the limit lapse now. The files go with their lease. */
void nimc_pacing_close(struct nimc_pacing *pacing);

#endif
