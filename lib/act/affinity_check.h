/* What a standing reservation needs after the launch: the driver's threads, its workqueues, and peace from irqbalance.
 *
 * Each change joins the reservation's lease, and ends with it. Each function does nothing where that is done already.
 */
#ifndef NIMC_ACT_AFFINITY_CHECK_H
#define NIMC_ACT_AFFINITY_CHECK_H

#include "act/journal.h"
#include "facts/queue.h"
#include "node/kthreads.h"

/* Bind the NAPI and driver threads of `nic`, or a file system's, to where their `queue` is held, and confine the
 * workqueues that were seen to serve it. One that has no mask of its own can only be moved with all unbound work of the
 * node, which happens only if `owns_node`, and only within the mask that the site has set.
 *
 * What the kernel will not move stays. Returns how many changes were made, or -1 if the journal failed.
 */
int nimc_affinity_check_threads(struct nimc_journal *journal, const char *root, const struct nimc_nic *nic,
                                const struct nimc_queue *queue, const struct nimc_kthreads *threads, bool owns_node,
                                struct nimc_error *err);

/* Add the interrupts that are held, and the reserved CPUs, to the bans of the irqbalance at `socket_path`. Returns as
 * nimc_irqbalance_set_bans(); `err->cause` is EAGAIN if it is worth trying again. */
int nimc_affinity_check_irqbalance(struct nimc_journal *journal, const char *root, const char *socket_path,
                                   const struct nimc_queues *queues, struct nimc_error *err);

/* Put the interrupts that irqbalance has moved back on their reserved core. Returns how many. */
int nimc_affinity_check_interrupts(const struct nimc_journal *journal);

#endif
