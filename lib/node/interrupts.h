/* A device's interrupts, sorted by what they are for. */
#ifndef NIMC_NODE_INTERRUPTS_H
#define NIMC_NODE_INTERRUPTS_H

#include "facts/nic.h"

/* Add the interrupts of the hardware in `device_dir` to the three sets of `nic`, by their names and the patterns of
 * `row`. If none is named as receiving, all that are not named as sending are taken to. */
void nimc_interrupts_sort(const char *root, const char *device_dir, const struct nimc_driver *row,
                          struct nimc_nic *nic);

/* The text of /proc/interrupts, for the caller to free, or NULL. Slow on a large node. */
char *nimc_interrupts_read_table(const char *root);

#endif
