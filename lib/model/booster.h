/* LightGBM, through its C API. Inputs are rows of floats, with NaN for what is missing. */
#ifndef NIMC_MODEL_BOOSTER_H
#define NIMC_MODEL_BOOSTER_H

#include <stddef.h>

#include "base/error.h"

struct nimc_matrix {
    const float *values; /* row after row */
    size_t rows;
    int columns;
};

struct nimc_booster;

/* Grow `rounds` trees with LightGBM's `parameters`. Returns their text for the caller to free, or NULL. Unless NULL,
 * `gains` gets each column's total gain. */
char *nimc_booster_fit(const struct nimc_matrix *inputs, const float *labels, const char *parameters, int rounds,
                       double *gains, struct nimc_error *err);

/* `trees` must be whole: see model/file.h. Returns NULL on failure, also if they do not take `columns` inputs. */
struct nimc_booster *nimc_booster_load(const char *trees, int columns, struct nimc_error *err);

/* One output for each row. */
int nimc_booster_predict(struct nimc_booster *booster, const struct nimc_matrix *inputs, double *outputs,
                         struct nimc_error *err);

void nimc_booster_free(struct nimc_booster *booster);

#endif
