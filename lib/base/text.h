/* Strings. */
#ifndef NIMC_BASE_TEXT_H
#define NIMC_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

#define NIMC_NO_BREAK_SPACE "\xc2\xa0"

/* Copy, cutting to fit. Returns whether all of it did. */
bool nimc_text_copy(char *out, size_t size, const char *text);

/* Format into `out`, or after what it holds, cutting to fit. Return whether all of it did. */
bool nimc_text_format(char *out, size_t size, const char *format, ...) NIMC_PRINTF(3);
bool nimc_text_append(char *out, size_t size, const char *format, ...) NIMC_PRINTF(3);

/* Cut white space, no-break spaces included, from both ends in place. Returns the new start. */
char *nimc_text_trim(char *text);

/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *nimc_text_after(const char *text, const char *prefix);

/* The last part of a path. */
const char *nimc_text_basename(const char *path);

/* Replace control characters by '?', so that somebody's text cannot add lines to a log or steer a terminal. */
void nimc_text_make_line(char *text);

/* FNV-1a. Nodes compare the result, and histories keep it, so it never changes. */
uint32_t nimc_text_hash(const char *text);

#endif
