/* A device's traffic, from its counters. */
#ifndef NIMC_NODE_TRAFFIC_H
#define NIMC_NODE_TRAFFIC_H

#include <stdint.h>

#include "facts/nic.h"
#include "facts/prediction.h"

/* Totals since some time in the past; NaN for a counter that is missing or saturated. */
struct nimc_traffic_sample {
    int64_t at_ns;
    double rx_bytes, rx_packets, tx_bytes;
    int64_t stale_ns; /* samples that are no further apart than this give no rates */
};

/* Of `nic` and the NICs that are served along with it. */
struct nimc_traffic_sample nimc_traffic_sample(const char *root, const struct nimc_nic *nic);

/* How many packets their interfaces have had no room for, in total; NaN if they have none. */
double nimc_traffic_dropped(const char *root, const struct nimc_nic *nic);

/* The rates between two samples; NaN for a counter that is missing, or that wrapped or was reset. */
struct nimc_traffic nimc_traffic_between(const struct nimc_traffic_sample *from, const struct nimc_traffic_sample *to);

/* Whether enough arrives to matter: `floor_bytes_per_s`, or as many packets as that would be at 500 bytes each. */
bool nimc_traffic_matters(const struct nimc_traffic *traffic, double floor_bytes_per_s);

#endif
