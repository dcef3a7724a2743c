/* The unit of a port's transmit-wait counter. */
#ifndef NIMC_BASE_TICK_H
#define NIMC_BASE_TICK_H

#include "base/error.h"

struct nimc_tick {
    enum {
        NIMC_TICK_AUTO, /* by the lanes' speed */
        NIMC_TICK_NS,
        NIMC_TICK_BYTES,      /* the time that the link takes for so many */
        NIMC_TICK_LANE_BYTES, /* and that one lane takes */
    } kind;
    double size;
};

/* "1.28ns", "1us", "8B", "32B/lane" or "auto". */
int nimc_tick_parse(const char *text, struct nimc_tick *tick, struct nimc_error *err);

/* Its length on a link of that rate and width; NaN if it depends on one that is unknown. */
double nimc_tick_seconds(const struct nimc_tick *tick, double link_bytes_per_s, double lanes);

#endif
