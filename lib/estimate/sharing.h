/* Equations 1 to 8 of the bandwidth-sharing model. Every result is in bytes a second, for `cores` from 0 up. */
#ifndef NIMC_ESTIMATE_SHARING_H
#define NIMC_ESTIMATE_SHARING_H

#include "facts/sharing.h"

struct nimc_bandwidths {
    double compute; /* all cores together */
    double network;
};

/* Equation 1: what the memory can carry. Where the paper's line would fall below the network's floor, it stays there.
 */
double nimc_sharing_total(const struct nimc_sharing_instance *instance, int cores);

/* Equation 2: what the cores ask for, plus the network's floor. */
double nimc_sharing_required(const struct nimc_sharing_instance *instance, int cores);

/* Equations 3 to 5: both streams on one NUMA node. */
struct nimc_bandwidths nimc_sharing_split(const struct nimc_sharing_instance *instance, int cores);

/* Equation 8: the cores without traffic. */
double nimc_sharing_alone(const struct nimc_sharing_instance *instance, int cores);

/* The place of the OS's NUMA node in `model->numa`, or -1. The functions below take such places. */
int nimc_sharing_find(const struct nimc_sharing *model, int numa);

const struct nimc_sharing_instance *nimc_sharing_instance_at(const struct nimc_sharing *model, int place);

/* Equations 6 and 7: the cores' data at one place, and the traffic's buffers at the same or another. */
struct nimc_bandwidths nimc_sharing_predict(const struct nimc_sharing *model, int cores, int data, int buffers);

#endif
