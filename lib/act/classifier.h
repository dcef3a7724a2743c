/* The BPF program that picks a step's bulk packets out of all that an interface sends. */
#ifndef NIMC_ACT_CLASSIFIER_H
#define NIMC_ACT_CLASSIFIER_H

#include "base/error.h"

/* Slurm's own ports, which a step's srun talks to. A port of 0 matches nothing. */
struct nimc_slurm_ports {
    int slurmd;
    int slurmctld_first, slurmctld_last;
};

/* Load a program that matches a packet if its socket was made in the cgroup `group_fd`
 * or below, it is larger than an acknowledgement, and it is not bound for Slurm. Returns its descriptor. */
int nimc_classifier_load(int group_fd, const struct nimc_slurm_ports *spared, struct nimc_error *err);

#endif
