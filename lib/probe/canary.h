/* The canary: a thread that reads a cache-sized buffer and the clock, and adds up the time that it loses. */
#ifndef NIMC_PROBE_CANARY_H
#define NIMC_PROBE_CANARY_H

#include <stddef.h>

#include "probe/features.h"

/* The window is cut into this many slices. */
#define NIMC_CANARY_SLICES 16

struct nimc_reading {
    int cpu;
    struct nimc_features features;
};

/* Something that measures along with each canary, on its thread. `*state` is that thread's, and starts as NULL. */
struct nimc_canary_observer {
    void *shared;
    void (*before_slice)(void *shared, void **state);
    void (*after_last)(void *shared, void *state, struct nimc_features *features);
};

/* Run a canary on the CPU of each reading, all at once, for `window_ms`, and fill in its features. Those of a CPU that
 * the caller may not use stay missing. `observer` may be NULL.
 *
 * Meanwhile the baseline is taken on `quiet_cpu` (-1 for none): for an eighth of the window, giving way to whatever
 * else wants that CPU, and counting only the stretches in which nothing did.
 */
int nimc_canary_run(struct nimc_reading *readings, size_t count, int quiet_cpu, double window_ms,
                    const struct nimc_canary_observer *observer, struct nimc_error *err);

#endif
