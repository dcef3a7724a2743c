/* Names and numbers as a record spells them. */
#ifndef NIMC_RECORD_WORD_H
#define NIMC_RECORD_WORD_H

#include "base/config.h"

/* Copy anybody's bytes in lower case, cutting to fit, with '_' for each that is none of a-z 0-9 . _ - and for a leading
 * '-', which would read as a missing value. Returns `out`. */
const char *nimc_word_copy(char out[NIMC_NAME_SIZE], const char *text);

/* Append `lead` and a figure without trailing zeros, or '-' for one that is missing. */
void nimc_word_append_number(char *out, size_t size, const char *lead, double value, int decimals);

/* Read such a figure; '-' is NaN. Returns false if it is none. */
bool nimc_word_read_number(const char *text, double *value);

#endif
