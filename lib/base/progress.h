/* One line of progress on a terminal, rewritten in place; nothing at all in a pipe or a file. */
#ifndef NIMC_BASE_PROGRESS_H
#define NIMC_BASE_PROGRESS_H

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* Every function takes NULL for it, and then does nothing. */
struct nimc_progress {
    FILE *out;      /* NULL unless it is a terminal */
    int width;      /* of the line that shows now */
    int64_t due_ns; /* of the next count */
};

struct nimc_progress nimc_progress_on(FILE *out);

/* Replace the line, unless the process is in the background. It is cut to the terminal's width. */
void nimc_progress_show(struct nimc_progress *progress, const char *format, ...) NIMC_PRINTF(2);

/* Show "`what`: `count`", at most ten times a second. Cheap enough to call for every row of a file. */
void nimc_progress_count(struct nimc_progress *progress, const char *what, size_t count);

/* Wipe the line. Call it before anything else is written to the terminal. */
void nimc_progress_clear(struct nimc_progress *progress);

#endif
