/* How a port spent its time: active while it sent, stalled while it had data and could not send, and else idle. */
#ifndef NIMC_FACTS_PORT_H
#define NIMC_FACTS_PORT_H

#define NIMC_PORT_LIMIT 16 /* on one node */

/* Shares of time, from 0 to 1. NaN is one that could not be had. */
struct nimc_shares {
    double stalled, active;
    double receiving; /* the link's other direction */
};

static inline double nimc_shares_idle(const struct nimc_shares *shares)
{
    double idle = 1 - shares->stalled - shares->active;

    return idle < 0 ? 0 : idle;
}

/* A step's ports on one node. A zeroed one has none. */
struct nimc_port_use {
    int count;
    struct nimc_shares shares[NIMC_PORT_LIMIT];
    int lanes;          /* of those whose link is known to have more than one */
    bool misses_stalls; /* some port's stalls went uncounted for some of the time */
};

#endif
