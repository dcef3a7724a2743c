/* From one node's slowdown to a whole job's.
 *
 * A bulk-synchronous job moves at the pace of its slowest node. Bursts of traffic are taken to strike nodes
 * independently, and to last for many of the job's steps; shorter ones average out within a step, and cost less than is
 * said here.
 */
#ifndef NIMC_ESTIMATE_SCALE_H
#define NIMC_ESTIMATE_SCALE_H

/* Of a job on `nodes`, each of which is slowed by `burst_slowdown` for `duty_share` of the time. */
double nimc_scale_slowdown(double burst_slowdown, double duty_share, double nodes);

/* That share, when on average `writers` are at work, each on a node of its own random choice. */
double nimc_scale_duty_share(double writers, double nodes);

#endif
