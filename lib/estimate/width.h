/* What a link of half the width would cost a job and save: Groves, Characterizing and Improving Power and Performance
 * in HPC Networks, 3.1. A narrower link has the same latency, so only the time spent on data grows. */
#ifndef NIMC_ESTIMATE_WIDTH_H
#define NIMC_ESTIMATE_WIDTH_H

#include <math.h>

struct nimc_narrowing {
    double least_slowdown; /* if all transfers overlap with other work */
    double most_slowdown;  /* if none does */
    double saved_watts;    /* NaN without lanes, or without their watts */
};

/* `busiest` is the share of time that the job's busiest link was in use; `lanes` is the sum over its links. */
static inline struct nimc_narrowing nimc_width_halve(double busiest, double lanes, double watts_per_lane)
{
    return (struct nimc_narrowing){.least_slowdown = busiest <= 0.5 ? 1 : 2 * busiest,
                                   .most_slowdown = 1 + busiest,
                                   .saved_watts = lanes * watts_per_lane > 0 ? lanes / 2 * watts_per_lane : NAN};
}

#endif
