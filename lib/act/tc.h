/* Traffic control through libnl. Each remover returns 1 if it removed something, 0 if there was nothing to, or -1. */
#ifndef NIMC_ACT_TC_H
#define NIMC_ACT_TC_H

#include <stdint.h>

#include "base/error.h"

/* Make an IFB interface with a token bucket. Packets sent there go on from their own interface, through its own
 * queueing discipline, at that rate. Returns its index. */
int nimc_tc_add_queue(const char *name, double rate_bytes_per_s, struct nimc_error *err);

int nimc_tc_set_queue_rate(const char *name, double rate_bytes_per_s, struct nimc_error *err);

/* Waits briefly for the packets that it still holds. */
void nimc_tc_drain_queue(const char *name);

/* Drops the packets that it still holds. */
int nimc_tc_remove_queue(const char *name, struct nimc_error *err);

/* Whether an interface has the clsact hook: 1 or 0. Fails if the older ingress discipline is in its place. */
int nimc_tc_has_hook(int ifindex, struct nimc_error *err);
int nimc_tc_add_hook(int ifindex, struct nimc_error *err);

/* Leaves a hook that has filters. */
int nimc_tc_remove_hook(int ifindex, struct nimc_error *err);

/* Divert to a queue what the interface sends and a BPF classifier matches, after the site's own filters. */
int nimc_tc_add_filter(int ifindex, uint32_t handle, int program_fd, int queue_ifindex, struct nimc_error *err);
int nimc_tc_remove_filter(int ifindex, uint32_t handle, struct nimc_error *err);

#endif
