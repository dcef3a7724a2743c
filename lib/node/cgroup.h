/* The running system's control groups. */
#ifndef NIMC_NODE_CGROUP_H
#define NIMC_NODE_CGROUP_H

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

/* A descriptor of the top of the version 2 hierarchy, which exists even where all controllers are on version 1. */
int nimc_cgroup_open_top(struct nimc_error *err);

/* A process's group in that hierarchy, relative to its top: "." or "./system.slice/slurmd.service". */
int nimc_cgroup_of(pid_t pid, char group[PATH_MAX], struct nimc_error *err);

/* Move a process into a group below `top`. */
int nimc_cgroup_move(int top, const char *group, pid_t pid, struct nimc_error *err);

/* Take the caller out of the groups that Slurm made for a step, so that it is neither confined, charged nor killed with
 * the job. Does nothing where it is in none. */
void nimc_cgroup_leave_step(void);

#endif
