/* What traffic costs a job that is bound by memory bandwidth, from figures alone: the estimate for a first day. */
#ifndef NIMC_ESTIMATE_MEMORY_H
#define NIMC_ESTIMATE_MEMORY_H

#include <stddef.h>

#include "facts/nic.h"

/* The fastest traffic that Groves et al. measured. */
#define NIMC_PAPER_BYTES_PER_S 3e9

/* An onload driver slows one core, and the job's barriers pass that on: the share lost follows the rate alone. An
 * offload NIC only takes its place on the memory bus: the bandwidth lost follows the rate. */
struct nimc_memory_costs {
    double onload_share_per_byte_per_s;
    double offload_bytes_per_byte;
};

/* The paper's 14 bytes for each byte received, of its onload node's 73.4 GB/s; and byte for byte. */
#define NIMC_PAPER_COSTS ((struct nimc_memory_costs){14 / 73.4e9, 1})

struct nimc_memory_case {
    enum nimc_path path;
    double rx_bytes_per_s;
    double quiet_bytes_per_s; /* STREAM triad on the whole node; only an offload path needs it */
    double lost_share;        /* as measured; only fitting needs it */
};

/* The share of its bandwidth that the job loses. NaN if a figure that it needs is. */
double nimc_memory_lost_share(const struct nimc_memory_costs *costs, const struct nimc_memory_case *machine);

/* Least squares over all cases but number `left_out`. A cost is NaN if no case has its path. */
struct nimc_memory_costs nimc_memory_fit(const struct nimc_memory_case *cases, size_t count, size_t left_out);

#endif
