/* Reading a node's cores through hwloc: this node's, or a captured one's. Free the result with nimc_node_clear(). */
#ifndef NIMC_NODE_TOPOLOGY_H
#define NIMC_NODE_TOPOLOGY_H

#include "facts/nic.h"
#include "facts/node.h"

/* Throughout node/, `root` is a directory that holds a captured /sys and /proc, or this for the running system. */
#define NIMC_LIVE_ROOT ""

/* The running system's result has every online CPU, whatever the caller's own cpuset. */
int nimc_topology_read(const char *root, struct nimc_node *node, struct nimc_error *err);

/* From hwloc's XML. Also describes the devices with those names, or with a NULL `device` the likeliest; `nic->name` is
 * empty if there is none. Free `nic` with nimc_nic_clear(). */
int nimc_topology_read_xml(const char *path, const char *device, struct nimc_node *node, struct nimc_nic *nic,
                           struct nimc_error *err);

/* From one of hwloc's synthetic descriptions, such as "package:2 core:8 pu:2". */
int nimc_topology_read_synthetic(const char *description, struct nimc_node *node, struct nimc_error *err);

#endif
