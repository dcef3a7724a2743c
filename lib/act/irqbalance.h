/* Keeping irqbalance off some interrupts, through its socket.
 *
 * It has one list of banned interrupts, which each command replaces. After a change to the list it sleeps for a round,
 * and answers nobody meanwhile.
 */
#ifndef NIMC_ACT_IRQBALANCE_H
#define NIMC_ACT_IRQBALANCE_H

#include <limits.h>

#include "facts/cpus.h"

/* Find the socket of a running irqbalance. Returns whether there is one. */
bool nimc_irqbalance_find(const char *root, char path[PATH_MAX]);

/* Read its list. `err->cause` is EAGAIN if it cannot answer now, and ECONNREFUSED if it has ended. */
int nimc_irqbalance_get_bans(const char *path, hwloc_bitmap_t irqs, struct nimc_error *err);

/* Replace its list, without waiting for it. A list that it would cut short is refused with E2BIG. */
int nimc_irqbalance_set_bans(const char *path, hwloc_const_bitmap_t irqs, struct nimc_error *err);

#endif
