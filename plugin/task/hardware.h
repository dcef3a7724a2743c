/* The NIC's own rate limit, where it has one.
 *
 * It spreads the packets of a large message, which the bucket cannot. It knows only one queue pair and no reads, so
 * each queue pair gets the whole rate, and the bucket still keeps the sum.
 */
#ifndef NIMC_TASK_HARDWARE_H
#define NIMC_TASK_HARDWARE_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

struct ibv_qp;

/* Limit a queue pair that has become ready to send, if its NIC can. */
void nimc_hardware_adopt(struct ibv_qp *qp, uint64_t rate_bytes_per_s);

/* Call before a queue pair is destroyed or stops sending. One that was never adopted is fine. */
void nimc_hardware_forget(struct ibv_qp *qp);

/* Bring the adopted queue pairs to this rate; 0 lifts their limit. Takes no lock unless the rate has changed, and
 * never waits for one. */
void nimc_hardware_follow(uint64_t rate_bytes_per_s);

#pragma GCC visibility pop

#endif
