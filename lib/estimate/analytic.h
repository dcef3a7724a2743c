/* Slowdowns that need no model. 1.0 is none; NaN in gives NaN out. */
#ifndef NIMC_ESTIMATE_ANALYTIC_H
#define NIMC_ESTIMATE_ANALYTIC_H

#include "facts/nic.h"

/* The relative error that a decision allows for when it rests on these. */
#define NIMC_ANALYTIC_ERROR_SHARE 0.15

/* No prediction, from any source, is higher. */
#define NIMC_SLOWDOWN_LIMIT 100.0

/* Of a task that loses `lost_share` of its CPU's time, where `baseline_share` is lost anyway (NaN for none). */
double nimc_analytic_from_lost_time(double lost_share, double baseline_share);

/* Of a memory-bound job on a node that receives that much over such a path. NaN for an unknown path. */
double nimc_analytic_from_traffic(enum nimc_path path, double rx_bytes_per_s);

/* The same, on a node whose STREAM triad reaches that much (0 if unknown). Only then can an offload path cost anything.
 */
double nimc_analytic_from_memory(enum nimc_path path, double rx_bytes_per_s, double memory_bytes_per_s);

/* Of a task that does the work of `cores` on one fewer, if it scaled perfectly: the most that it can cost. */
double nimc_analytic_core_price(int cores);

#endif
