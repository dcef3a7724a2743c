/* Quantities as people type them: any case where that is unambiguous, a space before the unit, a decimal comma.
 *
 * Each parser returns 0, or -1 with a refusal that quotes the text and says what to write. None depends on the locale.
 */
#ifndef NIMC_BASE_UNITS_H
#define NIMC_BASE_UNITS_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define NIMC_WINDOW_MIN_MS 1
#define NIMC_WINDOW_MAX_MS 1000

/* Split "1,5 GB / s" into 1.5 and "GB/s". `what` names the quantity in a refusal. */
#define NIMC_UNIT_SIZE 24
int nimc_quantity_split(const char *what, const char *text, double *value, char unit[NIMC_UNIT_SIZE],
                        struct nimc_error *err);

/* "500MB/s", "4Gbit", "1.5GiB/s", "0,5 GB/s". A bare number and "500mb/s" are ambiguous, and refused. From 1kB/s to
 * 10TB/s. */
int nimc_rate_parse(const char *text, double *bytes_per_s, struct nimc_error *err);

/* "20ms", "0.5 s", "500us", "2min". */
int nimc_duration_parse(const char *text, double *ms, struct nimc_error *err);

/* A duration that a probe may last: NIMC_WINDOW_MIN_MS to NIMC_WINDOW_MAX_MS. */
int nimc_window_parse(const char *text, double *ms, struct nimc_error *err);

/* "5%" or "0.05", from 0 to 1. A bare number from 1 up is ambiguous, and refused. */
int nimc_share_parse(const char *text, double *share, struct nimc_error *err);

/* A whole number in decimal, from `min` to `max`. */
int nimc_count_parse(const char *text, uint64_t min, uint64_t max, uint64_t *count, struct nimc_error *err);

/* yes, no, true, false, on, off, 1, 0. */
int nimc_flag_parse(const char *text, bool *flag, struct nimc_error *err);

/* A rate for people, such as "1.5GB/s". Returns `out`. */
#define NIMC_RATE_TEXT_SIZE 24
const char *nimc_rate_format(double bytes_per_s, char out[NIMC_RATE_TEXT_SIZE]);

#endif
