/* Quantiles, of samples and of Student's t. */
#ifndef NIMC_ESTIMATE_QUANTILE_H
#define NIMC_ESTIMATE_QUANTILE_H

#include <stddef.h>

/* The value below which `share` of the values lie, interpolated; NaN if there are none. Sorts `values`. */
double nimc_quantile(double *values, size_t count, double share);

/* Student's t at 97.5%, for a 95% interval. Within 0.3% for a whole `freedom` from 1, and for any from 4. */
double nimc_student_975(double freedom);

#endif
