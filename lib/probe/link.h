/* A verbs device's link, as libibverbs reports it. */
#ifndef NIMC_PROBE_LINK_H
#define NIMC_PROBE_LINK_H

#include <math.h>

#include "base/error.h"

struct nimc_link {
    char state[16];          /* of its best port: "active", "armed", "init" or "down"; "" if unknown */
    double rate_bytes_per_s; /* the data rate of its active ports together; NaN if unknown */
};

/* Fills `link` even when it fails. */
int nimc_link_read(const char *device, struct nimc_link *link, struct nimc_error *err);

/* The data rate for the codes in ibv_port_attr's active_width and active_speed; NaN for an unknown code. */
double nimc_link_rate_bytes_per_s(unsigned width_code, unsigned speed_code);

/* How much of the link's rate that traffic is; NaN if either is unknown. */
static inline double nimc_link_share(const struct nimc_link *link, double bytes_per_s)
{
    double share = bytes_per_s / link->rate_bytes_per_s;

    return share > 1 ? 1 : share;
}

#endif
