/* The ports of a node's NICs, and what their counters say of their time. */
#ifndef NIMC_NODE_PORTS_H
#define NIMC_NODE_PORTS_H

#include <stdint.h>

#include "facts/nic.h"
#include "facts/port.h"

enum {
    NIMC_PORT_SENT,
    NIMC_PORT_RECEIVED,
    NIMC_PORT_WAITED,
    NIMC_PORT_COUNTER_COUNT
};

struct nimc_port {
    char device[NIMC_NAME_SIZE];
    int number; /* 1 for a device that has no ports of its own */
    char dir[PATH_MAX];
    bool is_numbered; /* `dir` has ports/NUMBER */
    struct nimc_driver row;

    /* The latest reading. NaN is what could not be had. */
    int64_t at_ns;
    double is_up;
    double link_bytes_per_s; /* of data, after the line code */
    double lanes;
    struct nimc_port_counter {
        bool is_known;
        uint64_t value;
        bool is_full; /* it has stopped at its top */
    } counters[NIMC_PORT_COUNTER_COUNT];

    /* Since the reading before. */
    double seconds;
    double tx_bytes_per_s, rx_bytes_per_s;
    struct nimc_shares shares;
    double least_stalled; /* the stalled share, or a lower bound of it if the counter filled up meanwhile */
};

/* Start one zeroed, and free it with nimc_ports_clear(). */
struct nimc_ports {
    int count;
    struct nimc_port *items[NIMC_PORT_LIMIT];
};

/* Add the ports of `nic` and of the NICs after it, up or down, as far as they are new and fit, and read them once. */
void nimc_ports_add(struct nimc_ports *ports, const char *root, const struct nimc_nic *nic, int64_t now_ns);

/* Read a port again. A counter that is saturated, or was reset since, gives no share; one that wrapped does. */
void nimc_port_read(struct nimc_port *port, int64_t now_ns);

void nimc_ports_clear(struct nimc_ports *ports);

#endif
