/* How far the running system's cores are from a device, through libnuma. */
#ifndef NIMC_NODE_DISTANCE_H
#define NIMC_NODE_DISTANCE_H

#include "facts/nic.h"
#include "facts/node.h"

/* Set each core's `distance` to the firmware's figure for the way from its memory to the device's, where both are
 * known. */
void nimc_distance_measure(struct nimc_node *node, const struct nimc_nic *nic);

#endif
