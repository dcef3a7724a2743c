/* How each CPU spent its time, in the kernel's ticks of 10 ms. */
#ifndef NIMC_NODE_CPUTIME_H
#define NIMC_NODE_CPUTIME_H

#include "facts/cpus.h"

struct nimc_cpu_ticks {
    double work;       /* programs, in user and system mode */
    double interrupts; /* hard and soft */
    double idle;
};

struct nimc_cputime {
    int cpu_limit;
    struct nimc_cpu_ticks *cpus; /* by OS number */
};

/* Take a sample of the CPUs below `cpu_limit`. Free it with nimc_cputime_clear(). */
int nimc_cputime_sample(const char *root, int cpu_limit, struct nimc_cputime *time, struct nimc_error *err);

void nimc_cputime_clear(struct nimc_cputime *time);

#endif
