/* How a node type's memory is shared between its cores and its NIC, in the terms of Denis, Jeannot and Swartvagher,
 * "Modeling Memory Contention between Communications and Computations in Distributed HPC Systems". Every bandwidth is
 * in bytes a second. */
#ifndef NIMC_FACTS_SHARING_H
#define NIMC_FACTS_SHARING_H

#include <stdbool.h>

#define NIMC_NUMA_LIMIT 64 /* no NUMA node that the model knows has this number or a higher one */

/* The parameters for one distance between the cores and the memory that both streams use. */
struct nimc_sharing_instance {
    double core;         /* B comp seq: one core alone */
    double network;      /* B comm seq: the network alone */
    double floor_share;  /* alpha: what the network keeps of that at worst */
    int alone_cores;     /* N max seq: so many cores alone get the most, */
    double alone_peak;   /* T max seq: which is this */
    int shared_cores;    /* N max par: so many get the most together with the network, */
    double shared_peak;  /* T max par: which is this */
    double shared_knee;  /* T max2 par: what `alone_cores` get together with the network */
    double loss_to_knee; /* delta l: what each core from `shared_cores` to `alone_cores` takes off the total */
    double loss_beyond;  /* delta r: and each one after them */
};

/* A zeroed one stands for a node type that has not been calibrated. */
struct nimc_sharing {
    struct nimc_sharing_instance local;
    struct nimc_sharing_instance remote; /* only if there are more NUMA nodes than `local_count` */
    int numa[NIMC_NUMA_LIMIT];           /* the OS's numbers, those of the computing cores' socket first */
    int numa_count;
    int local_count;    /* #m: how many that socket has */
    int cores;          /* the most that were measured */
    double error_share; /* on runs that it was not fitted to */
};

#endif
