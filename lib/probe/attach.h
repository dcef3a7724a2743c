/* PAPI counters on a running thread of somebody's program. NaN is an event that could not be counted. */
#ifndef NIMC_PROBE_ATTACH_H
#define NIMC_PROBE_ATTACH_H

#include <sys/types.h>

#include "facts/profile.h"

/* Count for `window_ms`, and fill in the profile's counters.
 *
 * The events are not pinned, so the kernel gives the hardware to the program's own first. Starts and shuts down PAPI.
 */
void nimc_attach_count(pid_t tid, double window_ms, struct nimc_profile *profile);

#endif
