/* Moving devices' receive work onto a core, under one lease that all steps on the node share. Each device is a part of
 * it, which goes back when the last step that keeps its core free has left. */
#ifndef NIMC_ACT_RESERVE_H
#define NIMC_ACT_RESERVE_H

#include "act/journal.h"
#include "facts/node.h"
#include "facts/plan.h"

/* The lease's name. */
#define NIMC_RESERVE_LEASE "reserve:"

/* Fill in `standing_cpus` of each NIC in the list, and the `lanes` that it had before it was moved. `cpus` gets the
 * first one's core, or else the node's first reserved one; it is empty if there is no reservation. */
void nimc_reserve_standing(const struct nimc_journal *journal, struct nimc_nic *nic, hwloc_bitmap_t cpus);

/* Steer the receive interrupts and RPS of this one NIC to `cpus`, or join its reservation, which must be on those CPUs.
 *
 * An interrupt that the kernel will not move is no failure while RPS takes its packets across. After a failure the
 * holder holds nothing and the NIC is as it was; `err->cause` is then EPERM if the work is not for moving.
 */
int nimc_reserve(struct nimc_journal *journal, const char *root, const struct nimc_nic *nic, hwloc_const_bitmap_t cpus,
                 const struct nimc_holder *holder, struct nimc_error *err);

/* The same for each NIC in the list, as a plan that steers has it. */
int nimc_reserve_plan(struct nimc_journal *journal, const char *root, const struct nimc_node *node,
                      const struct nimc_nic *nics, const struct nimc_plan *plan, const struct nimc_holder *holder,
                      struct nimc_error *err);

/* The lease's array of changes, which belongs to the journal; NULL if there is no reservation. */
json_t *nimc_reserve_changes(const struct nimc_journal *journal);

/* Add a change, which it takes over, to that NIC's part of the lease. Fails if the NIC has none. */
int nimc_reserve_add(struct nimc_journal *journal, const struct nimc_nic *nic, json_t *change, struct nimc_error *err);

bool nimc_reserve_has_setting(const struct nimc_journal *journal, const char *path);

#endif
