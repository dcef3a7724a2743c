/* Which of a job's nodes a summary speaks for, by their places in the sorted node list. It is what makes delivery
 * idempotent: two summaries are added only if their covers do not meet. */
#ifndef NIMC_RECORD_COVER_H
#define NIMC_RECORD_COVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NIMC_COVER_MAX_RANGES 64
#define NIMC_COVER_END (1U << 24) /* above every place */

/* Sorted ranges with gaps between them. A zeroed one is empty. */
struct nimc_cover {
    size_t count;
    struct nimc_range {
        uint32_t first, last;
    } ranges[NIMC_COVER_MAX_RANGES];
};

#define NIMC_COVER_OF(first, last) ((struct nimc_cover){1, {{first, last}}})
#define NIMC_COVER_ALL NIMC_COVER_OF(0, NIMC_COVER_END - 1)

uint32_t nimc_cover_size(const struct nimc_cover *cover);
bool nimc_cover_is_all(const struct nimc_cover *cover);
bool nimc_cover_meets(const struct nimc_cover *a, const struct nimc_cover *b);
bool nimc_cover_contains(const struct nimc_cover *whole, const struct nimc_cover *part);

/* Add `other`. Returns false if the ranges did not fit, so that gaps were closed. */
bool nimc_cover_add(struct nimc_cover *cover, const struct nimc_cover *other);

/* Write "0-3/7", or "-" for none, closing the narrowest gaps until it fits. A node in a closed gap can no longer be
 * added, but none is ever counted twice. `size` is at least 18. */
void nimc_cover_format(const struct nimc_cover *cover, char *out, size_t size);
bool nimc_cover_parse(const char *text, struct nimc_cover *cover);

#endif
